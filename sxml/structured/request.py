"""Make one request and read it: its deltas, then an `Ending` that says how it went."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any, NamedTuple

from sxml.messages import Message, MessageDelta, MessageStream, read_stream

_CLOSE_WAIT = 0.25  # seconds; a `close` that blocks goes on in the background


class Ending(NamedTuple):
    message: Message | None  # None if no response came
    error: BaseException | None


class Request:
    """A failure is handed over as data, so that it is never mixed up with one of the reader's own."""

    def __init__(self, send: Callable[[], Any], options: dict[str, Any]) -> None:
        self._send = send
        self._options = options
        self._stream: MessageStream | None = None
        self._abandoned = False

    def read(self, timeout: float | None) -> Generator[MessageDelta | Ending]:
        return self._read() if timeout is None else self._read_in_thread(timeout)

    async def aread(self) -> AsyncGenerator[MessageDelta | Ending]:
        try:
            response = self._send()
            if inspect.isawaitable(response):
                response = await response
            self._stream = read_stream(response, **self._options)
            async with self._stream as stream:
                async for delta in stream:
                    yield delta
        except Exception as error:
            yield self._ending(error)
        else:
            yield self._ending(None)

    def timed_out(self, timeout: float | None) -> Ending:
        return self._ending(TimeoutError(f"no whole reply within timeout={timeout} seconds"))

    def _ending(self, error: BaseException | None) -> Ending:
        return Ending(None if self._stream is None else self._stream.message, error)

    def _read(self) -> Generator[MessageDelta | Ending]:
        response = None
        try:
            response = self._send()
            if inspect.iscoroutine(response):
                response.close()
                raise TypeError("the call is asynchronous: use `await agenerate(...)`")
            self._stream = read_stream(response, **self._options)
            with self._stream as stream:
                if not self._abandoned:
                    yield from stream
        except Exception as error:
            yield self._ending(error)
        else:
            yield self._ending(None)
        finally:
            if inspect.isgenerator(response):  # no other thread could close it while it ran
                response.close()

    def _read_in_thread(self, timeout: float) -> Generator[MessageDelta | Ending]:
        """A blocked call cannot be interrupted, so it blocks another thread, which can be left behind."""
        deadline = monotonic() + timeout
        arrived: SimpleQueue[MessageDelta | Ending] = SimpleQueue()

        def forward() -> None:
            try:
                for item in self._read():
                    arrived.put(item)
            except BaseException as error:
                arrived.put(self._ending(error))

        worker = Thread(target=copy_context().run, args=(forward,), name="sxml-request", daemon=True)
        worker.start()
        item: MessageDelta | Ending | None = None
        try:
            while not isinstance(item, Ending):
                left = deadline - monotonic()
                try:
                    if left <= 0 and worker.is_alive():
                        raise Empty
                    item = arrived.get(timeout=max(left, 0))
                except Empty:
                    self._abandon()
                    item = self.timed_out(timeout)
                yield item
        finally:
            if not isinstance(item, Ending):
                self._abandon()

    def _abandon(self) -> None:
        self._abandoned = True
        if (stream := self._stream) is not None:
            closer = Thread(target=_close_quietly, args=(stream,), name="sxml-close", daemon=True)
            closer.start()
            closer.join(_CLOSE_WAIT)


def _close_quietly(stream: MessageStream) -> None:
    with suppress(Exception):  # the attempt has failed already, and for a better reason
        stream.close()
