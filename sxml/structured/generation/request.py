"""Make one request and read it: its deltas, then an `Ending` that says how it went."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from concurrent.futures import Future
from contextlib import aclosing, suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any, NamedTuple

from sxml.messages import Message, MessageDelta, MessageStream, read_stream
from sxml.messages.sources.source import Source

_CLOSE_WAIT = 0.25  # seconds; a `close` that blocks goes on in the background


class Ending(NamedTuple):
    message: Message | None  # None if no response came
    error: BaseException | None


class Request:
    """One request. A failure is yielded in an `Ending`, so that it is not mixed up with a callback's."""

    def __init__(self, send: Callable[[], Any], options: dict[str, Any]) -> None:
        self._send = send
        self._options = options
        self._stream: MessageStream | None = None
        self._abandoned = False

    def read(self, timeout: float | None) -> Generator[MessageDelta | Ending]:
        return self._read(self._send) if timeout is None else self._read_in_thread(timeout)

    async def aread(self, has_timeout: bool) -> AsyncGenerator[MessageDelta | Ending]:
        """A timeout cannot fire while the loop is blocked, so what may block runs in a thread."""
        try:
            is_async = inspect.iscoroutinefunction(self._send) or inspect.isasyncgenfunction(self._send)
            response = await self._asend_in_thread() if has_timeout and not is_async else self._send()
            if inspect.isawaitable(response):
                response = await response
            if has_timeout and _may_block(response):
                async with aclosing(self._aread_in_thread(response)) as items:
                    async for item in items:
                        yield item
                return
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

    def _read(self, send: Callable[[], Any]) -> Generator[MessageDelta | Ending]:
        response = None
        try:
            response = send()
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
        """A blocked call cannot be interrupted, so it runs in a thread that is abandoned at the timeout."""
        deadline = monotonic() + timeout
        arrived: SimpleQueue[MessageDelta | Ending] = SimpleQueue()
        worker = _start("sxml-request", self._forward, self._send, arrived.put)
        item: MessageDelta | Ending | None = None
        try:
            while not isinstance(item, Ending):
                left = deadline - monotonic()
                try:
                    if left <= 0 and worker.is_alive():
                        raise Empty
                    item = arrived.get(timeout=max(left, 0))
                except Empty:
                    self._abandon().join(_CLOSE_WAIT)
                    item = self.timed_out(timeout)
                yield item
        finally:
            if not isinstance(item, Ending):
                self._abandon().join(_CLOSE_WAIT)

    async def _asend_in_thread(self) -> Any:
        sent: Future[tuple[Any, BaseException | None]] = Future()
        sent.set_running_or_notify_cancel()

        def send() -> None:
            try:
                sent.set_result((self._send(), None))
            except BaseException as error:
                sent.set_result((None, error))

        def close_late_response(_: object) -> None:
            _start("sxml-close", self._forward, lambda: sent.result()[0], lambda item: None)

        _start("sxml-request", send)
        try:
            response, error = await asyncio.wrap_future(sent)
        except asyncio.CancelledError:
            self._abandoned = True
            sent.add_done_callback(close_late_response)
            raise
        if isinstance(error, RuntimeError) and "event loop" in str(error):
            return self._send()  # it needs the event loop, for example to make a task
        if error is not None:
            raise error
        return response

    async def _aread_in_thread(self, response: Any) -> AsyncGenerator[MessageDelta | Ending]:
        loop = asyncio.get_running_loop()
        arrived: asyncio.Queue[MessageDelta | Ending] = asyncio.Queue()

        def put(item: MessageDelta | Ending) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(arrived.put_nowait, item)

        _start("sxml-request", self._forward, lambda: response, put)
        item: MessageDelta | Ending | None = None
        try:
            while not isinstance(item, Ending):
                yield (item := await arrived.get())
        finally:
            if not isinstance(item, Ending):
                await asyncio.to_thread(self._abandon().join, _CLOSE_WAIT)

    def _forward(self, send: Callable[[], Any], put: Callable[[MessageDelta | Ending], None]) -> None:
        try:
            for item in self._read(send):
                put(item)
        except BaseException as error:
            put(self._ending(error))

    def _abandon(self) -> Thread:
        """Returns the thread that closes the response."""
        self._abandoned = True
        return _start("sxml-close", self._close_quietly)

    def _close_quietly(self) -> None:
        with suppress(Exception):  # the attempt has failed already, and that error is the one to report
            if self._stream is not None:
                self._stream.close()


def _start(name: str, function: Callable[..., None], *arguments: Any) -> Thread:
    thread = Thread(target=copy_context().run, args=(function, *arguments), name=name, daemon=True)
    thread.start()
    return thread


def _may_block(response: Any) -> bool:
    is_in_memory = isinstance(response, str | bytes | list | tuple | Mapping)
    can_be_awaited = hasattr(response, "__aiter__") or hasattr(response, "__aenter__")
    return not is_in_memory and not can_be_awaited and Source(response).is_sync
