"""`stream_object`: the partials of one response, with `for` or with `async for`."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator, Iterable, Iterator
from typing import Any, Generic, Self, TypeVar

from sxml.messages import Message, MessageStream, read_stream
from sxml.structured.partial import Partial
from sxml.structured.reader import MAX_SIZE, ObjectReader
from sxml.structured.validation.shapes import adapter_of

T = TypeVar("T")


def stream_object(
    response: Any,
    model: type[T],
    *,
    throttle: float | None = 0,
    dialect: Any = None,
    tools: Iterable[Any] | None = None,
    prompt: str | None = None,
    choice: int = 0,
    **limits: Any,
) -> ObjectStream[T]:
    """Read a response as `Partial`s of `model`, at most one in `throttle` seconds, and always the last.

    The JSON is the arguments of a call to `model`, or else it is in the content. `response` and the
    other options are those of `read_stream`.
    """
    tools = list(tools) if isinstance(tools, Iterator) else tools
    reader: ObjectReader[T] = ObjectReader(adapter_of(model), tools, throttle)
    if not isinstance(response, MessageStream):
        limits.setdefault("max_size", MAX_SIZE)
        response = read_stream(response, dialect, tools, prompt, choice=choice, **limits)
    elif dialect or tools or prompt or choice or limits:
        raise TypeError("this response has been through read_stream already: give its options there")
    return ObjectStream(response, reader)


class ObjectStream(Generic[T]):
    """Partials, to be read once. The response is closed when they end or fail, and on leaving `with`."""

    def __init__(self, stream: MessageStream, reader: ObjectReader[T]) -> None:
        self._stream = stream
        # Functions, not methods: without a cycle, a loop that is left closes the response at once.
        self._partials = _partials(stream, reader)
        self._apartials = _apartials(stream, reader)

    @property
    def message(self) -> Message:
        """The message so far, with its reasoning, usage and finish reason."""
        return self._stream.message

    def __iter__(self) -> Generator[Partial[T]]:
        return self._partials

    def __next__(self) -> Partial[T]:
        return next(self._partials)

    def __aiter__(self) -> AsyncGenerator[Partial[T]]:
        return self._apartials

    async def __anext__(self) -> Partial[T]:
        return await anext(self._apartials)

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def _partials(stream: MessageStream, reader: ObjectReader[T]) -> Generator[Partial[T]]:
    with stream:
        try:
            yield from filter(None, map(reader.read, stream))
        except Exception:
            if held := reader.flush():
                yield held
            raise
    yield reader.end(stream.message)[0]


async def _apartials(stream: MessageStream, reader: ObjectReader[T]) -> AsyncGenerator[Partial[T]]:
    async with stream:
        try:
            async for delta in stream:
                if partial := reader.read(delta):
                    yield partial
        except Exception:
            if held := reader.flush():
                yield held
            raise
    yield reader.end(stream.message)[0]
