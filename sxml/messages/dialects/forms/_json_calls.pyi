from typing import Self, final

from typing_extensions import disjoint_base

from sxml.messages.dialects.forms._base import Form, Reader
from sxml.messages.dialects.forms.opener import Opener

@final
class NamedJsonCalls(Form):
    def __new__(cls, opener: Opener, end: str | None = None) -> Self: ...

@disjoint_base
class JsonReader(Reader): ...

@disjoint_base
class ArgumentsReader(JsonReader): ...
