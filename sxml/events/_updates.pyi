from collections.abc import Iterable, MutableSequence
from typing import Any, ClassVar, Literal, final

from sxml.errors import ParseError
from sxml.events._events import Event

class Keep:
    __slots__ = ()
    def __bool__(self) -> Literal[False]: ...

KEEP: Keep

@final
class Delta:
    __hash__: ClassVar[None]  # type: ignore[assignment]
    def __init__(
        self, kind: str, path: Iterable[str], text: str = "", event: Event | None = None
    ) -> None: ...
    @property
    def kind(self) -> Literal["open", "text", "close"]: ...
    @property
    def path(self) -> tuple[str, ...]: ...
    @property
    def text(self) -> str: ...
    @property
    def event(self) -> Event | None: ...
    def to_dict(self) -> dict[str, Any]: ...

@final
class Patch:
    __hash__: ClassVar[None]  # type: ignore[assignment]
    def __init__(
        self,
        update: Event | Keep | None = ...,
        append: Iterable[Event] = (),
        delta: str | None = None,
        errors: Iterable[ParseError] = (),
    ) -> None: ...
    @property
    def update(self) -> Event | Keep | None: ...
    @property
    def append(self) -> tuple[Event, ...]: ...
    @property
    def delta(self) -> str | None: ...
    @property
    def errors(self) -> tuple[ParseError, ...]: ...
    def apply(self, events: MutableSequence[Event]) -> None: ...
    def to_dict(self, *, compact: bool = False) -> dict[str, Any]: ...
