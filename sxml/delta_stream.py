"""`config.stream`: deltas, pulled from a sync or async source of chunks."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable
from typing import TypeAlias

from sxml._engine import CompiledConfig, StreamProcessor
from sxml._updates import Delta
from sxml.errors import ParseError

Chunk: TypeAlias = str | bytes | bytearray | memoryview


class _Collector(StreamProcessor):
    __slots__ = ("deltas",)

    def __init__(self, config: CompiledConfig) -> None:
        self._set_config(config)
        self.deltas: list[Delta] = []

    def _connect(self) -> None:
        self._set_outputs(None, {"on_delta": self.deltas.append})


class DeltaStream:
    """Iterate it once. Deltas that precede an error are yielded before it is raised.

    If the source has a `finish_reason` when it runs out, as a provider's `text()` does, that ends the input.
    """

    def __init__(self, config: CompiledConfig, chunks: Iterable[Chunk] | AsyncIterable[Chunk]) -> None:
        self._chunks = [chunks] if isinstance(chunks, Chunk) else chunks
        self._parser = _Collector(config)
        self._sync, self._async = _read(self._parser, self._chunks), _aread(self._parser, self._chunks)

    @property
    def errors(self) -> list[ParseError]:
        """What the parser has recovered from so far."""
        return self._parser.errors

    def __iter__(self) -> Generator[Delta]:
        return self._sync

    def __next__(self) -> Delta:
        return next(self._sync)

    def __aiter__(self) -> AsyncGenerator[Delta]:
        return self._async

    async def __anext__(self) -> Delta:
        return await anext(self._async)

    def close(self) -> None:
        self._sync.close()

    async def aclose(self) -> None:
        await self._async.aclose()


def _read(parser: _Collector, chunks: Iterable[Chunk] | AsyncIterable[Chunk]) -> Generator[Delta]:
    if not isinstance(chunks, Iterable) and isinstance(chunks, AsyncIterable):
        raise TypeError("these chunks are async: write `async for delta in config.stream(chunks)`")
    write, deltas = parser.write, parser.deltas
    try:
        for chunk in chunks:
            write(chunk)
            yield from deltas
            deltas.clear()
        parser.end(getattr(chunks, "finish_reason", None))
    except Exception:
        yield from deltas
        raise
    yield from deltas


async def _aread(parser: _Collector, chunks: Iterable[Chunk] | AsyncIterable[Chunk]) -> AsyncGenerator[Delta]:
    if not isinstance(chunks, AsyncIterable):
        for delta in _read(parser, chunks):
            yield delta
        return
    write, deltas = parser.write, parser.deltas
    try:
        async for chunk in chunks:
            write(chunk)
            for delta in deltas:
                yield delta
            deltas.clear()
        parser.end(getattr(chunks, "finish_reason", None))
    except Exception:
        for delta in deltas:
            yield delta
        raise
    for delta in deltas:
        yield delta
