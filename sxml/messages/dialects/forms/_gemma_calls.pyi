from typing import Self, final

from sxml.messages.dialects.forms._base import Form
from sxml.messages.dialects.forms.opener import Opener

@final
class BraceCalls(Form):
    def __new__(cls, opener: Opener, end: str, quote: str) -> Self: ...
