from collections.abc import Iterable
from typing import Self, final

from typing_extensions import disjoint_base

from sxml.messages.dialects.forms import Form
from sxml.messages.dialects.readers._cursor import TextSink
from sxml.syntax._markers import Marker

def opener_markers(syntaxes: Iterable[Syntax], *, leads: bool = False) -> list[Marker]: ...

@disjoint_base
class Syntax:
    def __new__(cls, form: Form, *parts: object) -> Self: ...
    @property
    def form(self) -> Form: ...

@disjoint_base
class Reader(TextSink): ...

@final
class FormAttempt: ...
