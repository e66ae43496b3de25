from typing import Self, final

from sxml.messages.dialects.forms._base import Form

@final
class HarmonyMessages(Form):
    def __new__(cls) -> Self: ...
