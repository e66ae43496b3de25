from typing import final

from sxml.messages.dialects.forms.schema_types import WORDS as WORDS

@final
class Transcoder: ...
