"""Server-sent events from any source of bytes, by the WHATWG rules."""

import json
from collections.abc import AsyncIterator, Iterator
from typing import Any, NamedTuple

from sxml.messages.decoding._framing import MAX_EVENT_SIZE, SseFramer
from sxml.messages.sources.source import as_async
from sxml.messages.sources.transports import pieces_of


class SseEvent(NamedTuple):
    event: str
    data: str
    id: str = ""
    retry: int | None = None

    def json(self) -> Any:
        return json.loads(self.data)


class SseDecoder:
    """The decoder alone, without I/O. Use up each iterator before the next call."""

    def __init__(self, max_event_size: int = MAX_EVENT_SIZE) -> None:
        self._framer = SseFramer(max_event_size)
        self.cut = False  # the input stopped inside an event, which was dropped

    def write(self, chunk: bytes | bytearray | memoryview | str) -> Iterator[SseEvent]:
        data = chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else bytes(memoryview(chunk))
        self._framer.write(data)
        return map(_decoded, iter(self._framer.next_event, None))

    def end(self) -> Iterator[SseEvent]:
        """An event that no blank line ended counts only if it is `[DONE]`, or a JSON object or array."""
        events = [_decoded(fields)] if (fields := self._framer.next_event(True)) else []
        if events and not _is_evidently_whole(events[0].data):
            self.cut, events = True, []
        return iter(events)


class SseEvents:
    """What `iter_sse` returns: an iterator, sync or async like its source."""

    def __init__(self, source: Any, max_event_size: int) -> None:
        self._source = [source] if isinstance(source, str | bytes | bytearray | memoryview) else source
        self._decoder = SseDecoder(max_event_size)
        self._events = self._read()
        self._async_events: AsyncIterator[SseEvent] | None = None

    @property
    def cut(self) -> bool:
        """Whether the input stopped inside an event."""
        return self._decoder.cut

    def __iter__(self) -> Iterator[SseEvent]:
        return self._events

    def __next__(self) -> SseEvent:
        return next(self._events)

    def __aiter__(self) -> AsyncIterator[SseEvent]:
        self._async_events = self._async_events or self._aread()
        return self._async_events

    async def __anext__(self) -> SseEvent:
        return await anext(aiter(self))

    def _read(self) -> Iterator[SseEvent]:
        for chunk in pieces_of(self._source, want_async=False):
            yield from self._decoder.write(chunk)
        yield from self._decoder.end()

    async def _aread(self) -> AsyncIterator[SseEvent]:
        async for chunk in as_async(pieces_of(self._source, want_async=True)):
            for event in self._decoder.write(chunk):
                yield event
        for event in self._decoder.end():
            yield event


def iter_sse(source: Any, *, max_event_size: int = MAX_EVENT_SIZE) -> SseEvents:
    """The events in an HTTP response, a binary file, or a sync or async iterable of bytes."""
    return SseEvents(source, max_event_size)


def _decoded(fields: Any) -> SseEvent:
    event, data, last_id, retry = fields
    kind = event.decode(errors="replace") if event else "message"
    return SseEvent(kind, data.decode(errors="replace"), last_id.decode(errors="replace"), retry)


def _is_evidently_whole(data: str) -> bool:
    try:
        return data == "[DONE]" or isinstance(json.loads(data), dict | list)
    except (ValueError, RecursionError):
        return False
