from typing import final

from sxml.messages.call_text import ARGUMENT_KEYS as ARGUMENT_KEYS
from sxml.messages.dialects.arguments.sloppy import ENVELOPE_KEYS as ENVELOPE_KEYS
from sxml.messages.dialects.readers._base import Syntax

@final
class EnvelopeSyntax(Syntax): ...
