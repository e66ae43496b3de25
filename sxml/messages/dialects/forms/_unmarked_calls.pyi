from typing import final

from sxml.messages.dialects.forms._base import Form

@final
class UnmarkedCalls(Form): ...
