from collections.abc import Iterable, MutableSequence
from typing import Any, ClassVar, Final, Literal, final

from sxml.errors import ParseError
from sxml.events._events import Event

class Keep:
    __slots__ = ()
    def __bool__(self) -> Literal[False]: ...

KEEP: Keep

@final
class Delta:
    kind: Final[Literal["open", "text", "close"]]
    path: Final[tuple[str, ...]]
    text: Final[str]
    event: Final[Event | None]
    __hash__: ClassVar[None]  # type: ignore[assignment]
    def __init__(
        self, kind: str, path: Iterable[str], text: str = "", event: Event | None = None
    ) -> None: ...
    def to_dict(self) -> dict[str, Any]: ...

@final
class Patch:
    update: Final[Event | Keep | None]
    append: Final[tuple[Event, ...]]
    delta: Final[str | None]
    errors: Final[tuple[ParseError, ...]]
    __hash__: ClassVar[None]  # type: ignore[assignment]
    def __init__(
        self,
        update: Event | Keep | None = ...,
        append: Iterable[Event] = (),
        delta: str | None = None,
        errors: Iterable[ParseError] = (),
    ) -> None: ...
    def apply(self, events: MutableSequence[Event]) -> None: ...
    def to_dict(self, *, compact: bool = False) -> dict[str, Any]: ...
