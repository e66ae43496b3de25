from collections.abc import Iterable
from typing import Self, final

from sxml.messages.dialects.forms._base import Form
from sxml.syntax._markers import Marker

@final
class Section(Form):
    def __new__(cls, start: str, end: str, *calls: Form) -> Self: ...
    @property
    def calls(self) -> tuple[Form, ...]: ...

def opener_markers(forms: Iterable[Form], *, leads: bool = False) -> list[Marker]: ...
