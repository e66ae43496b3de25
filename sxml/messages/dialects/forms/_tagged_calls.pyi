from typing import Literal, Self, final

from sxml.messages.dialects.forms._base import Form
from sxml.messages.dialects.forms.opener import Opener
from sxml.messages.dialects.forms.schema_types import NOT_STRING as NOT_STRING
from sxml.messages.dialects.forms.schema_types import STRING as STRING

@final
class TaggedCalls(Form):
    def __new__(
        cls,
        call: Opener,
        call_end: str,
        parameter: Opener,
        parameter_end: str,
        *,
        trim: Literal[False, "newline", "paired"] = False,
        value_start: str | None = None,
        outer_end: str | None = None,
    ) -> Self: ...
