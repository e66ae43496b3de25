from collections.abc import Callable
from typing import Any, Self, final

@final
class Shortcut:
    def __new__(cls, key: str, decode: Callable[[bytes], Any]) -> Self: ...
