from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any, Self, final

class Tail(IntEnum):
    NO_TAIL = 0
    OPENER = 1
    CLOSER = 2

class Mentions(IntEnum):
    NEVER = 0
    BETWEEN_TICKS = 1
    AFTER_TICK = 2

def fold_case(text: str) -> str: ...

@final
class Marker:
    action: Any
    closes: str | None
    follow: Context | None
    may_end_input: bool
    def __new__(
        cls,
        literal: str,
        tail: Tail = ...,
        action: Any = None,
        is_name_char: Callable[[str], object] | None = None,
    ) -> Self: ...
    @property
    def literal(self) -> str: ...

@final
class Context:
    def __new__(
        cls,
        markers: Iterable[Marker],
        base: Context | None = None,
        *,
        ignore_case: bool = False,
        json_strings: bool = False,
        skip_fences: bool = False,
        marker_ends_fence: bool = False,
        mentions: Mentions = ...,
    ) -> Self: ...
