from typing import final

from typing_extensions import disjoint_base

from sxml.messages.dialects._cursor import Taker

@disjoint_base
class Form:
    @property
    def starts(self) -> tuple[str, ...]: ...
    @property
    def leads(self) -> tuple[str, ...]: ...
    @property
    def ends(self) -> tuple[str, ...]: ...
    @property
    def follows(self) -> tuple[str, ...]: ...
    @property
    def interrupts(self) -> bool: ...

@disjoint_base
class Reader(Taker): ...

@final
class Attempt: ...
