from typing import Self, final

from sxml.messages.dialects.forms._base import Form

@final
class PythonCalls(Form):
    def __new__(cls, start: str | None = None) -> Self: ...
