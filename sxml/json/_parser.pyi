from collections.abc import Callable, Iterable
from typing import Any, Literal, NoReturn

from typing_extensions import disjoint_base

from sxml.json.paths import JsonPath, Path

MAX_DEPTH: int
MAX_DIGITS: int
MAX_SIZE: int

@disjoint_base
class JsonParser:
    def __init__(
        self,
        *,
        strict: bool = False,
        partial_numbers: bool = False,
        fail_fast: bool = False,
        max_depth: int = 512,
        max_size: int = ...,
        max_digits: int = 4300,
    ) -> None: ...
    @property
    def value(self) -> Any: ...
    @property
    def complete(self) -> bool: ...
    @property
    def path(self) -> Path: ...
    @property
    def span(self) -> tuple[int | None, int | None]: ...
    def write(self, chunk: str | bytes | bytearray | memoryview, /) -> None: ...
    def end(self) -> Any: ...
    def reset(self) -> None: ...
    def on(
        self,
        pattern: str | JsonPath,
        callback: Callable[[Any, Path], object],
        mode: Literal["complete", "realtime", "incremental"] = "complete",
    ) -> Callable[[], None]: ...
    def on_update(self, callback: Callable[[Any, bool], object]) -> Callable[[], None]: ...
    def snapshot(self) -> Any: ...
    def is_finished(self, path: Iterable[str | int] = ()) -> bool: ...
    def __reduce__(self) -> NoReturn: ...
