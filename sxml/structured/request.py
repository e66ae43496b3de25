"""Make one request and read it: its deltas, then an `Ending` that says how it went."""

from __future__ import annotations

import inspect
import socket
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any, NamedTuple

from sxml.messages import Message, MessageDelta, MessageStream, read_stream

_BODY_METHODS = ("__iter__", "iter_bytes")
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
        self._response: Any = None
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
            response = self._response = self._send()
            if inspect.iscoroutine(response):
                response.close()
                raise TypeError("the call is asynchronous: use `await agenerate(...)`")
            if hasattr(response, "__enter__") and not any(hasattr(response, name) for name in _BODY_METHODS):
                response = _Manager(response, self._entered)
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

    def _entered(self, response: Any) -> bool:
        self._response = response
        return not self._abandoned

    def _abandon(self) -> None:
        self._abandoned = True
        if (stream := self._stream) is not None:
            closer = Thread(
                target=_force_close, args=(stream, self._response), name="sxml-close", daemon=True
            )
            closer.start()
            closer.join(_CLOSE_WAIT)


class _Manager:
    """An SDK's `stream()` sends its request on entry, and the response may come when nobody waits for it."""

    def __init__(self, manager: Any, is_wanted: Callable[[Any], bool]) -> None:
        self._manager, self._is_wanted = manager, is_wanted

    def __enter__(self) -> Any:
        response = self._manager.__enter__()
        if not self._is_wanted(response):
            self.__exit__(None, None, None)
            raise TimeoutError
        return response

    def __exit__(self, *exception: object) -> None:
        self._manager.__exit__(*exception)


def _force_close(stream: MessageStream, response: Any) -> None:
    """Closing a socket neither wakes its reader nor tells the server. Shutting it down does both."""
    for name in ("http_response", "response", "_response"):  # where the SDKs keep the HTTP response
        response = getattr(response, name, response)
    with suppress(AttributeError, KeyError, OSError, RuntimeError, ValueError):
        if hasattr(response, "extensions"):  # httpx; under HTTP/2 other requests share the socket
            if not response.is_closed and response.http_version != "HTTP/2":
                connection = response.extensions["network_stream"].get_extra_info("socket")
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        elif hasattr(response, "iter_content"):  # requests
            response.raw.shutdown()
        else:  # urllib
            response.fp.raw._sock.shutdown(socket.SHUT_RDWR)
    with suppress(Exception):  # the attempt has failed already, and for a better reason
        stream.close()
