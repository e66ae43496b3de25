from typing import final

from sxml.messages.dialects.arguments.schema_types import WORDS as WORDS

@final
class Transcoder: ...
