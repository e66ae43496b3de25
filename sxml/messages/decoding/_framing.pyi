from typing import Self, final

from typing_extensions import disjoint_base

MAX_EVENT_SIZE: int

@disjoint_base
class Framer:
    @property
    def dispatched_event(self) -> bytes | None: ...

@final
class SseFramer(Framer):
    def __new__(cls, max_event_size: int = ..., keep_stray: bool = False) -> Self: ...
    def write(self, chunk: bytes) -> None: ...
    def next_event(self, at_end: bool = False) -> tuple[bytes | None, bytes, bytes, int | None] | None: ...

@final
class JsonFramer(Framer):
    def __new__(cls, max_event_size: int = ...) -> Self: ...
