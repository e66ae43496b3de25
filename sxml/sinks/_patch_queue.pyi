from collections.abc import Callable
from typing import Self, final

from sxml.events._event_builder import Observer

@final
class PatchQueue(Observer):
    wake: Callable[[], object] | None
    def __new__(cls, backtrack: bool = True) -> Self: ...
    def __len__(self) -> int: ...
    @property
    def ready(self) -> bool: ...
    @property
    def last_confirm(self) -> bool: ...
