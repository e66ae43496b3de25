"""Open whatever the caller passed as a response, get its pieces, and close it. All of the I/O is here."""

from __future__ import annotations

import inspect
import json
import socket
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from sxml.messages.message import ProviderError
from sxml.messages.sdk import as_provider_error, as_sdk_error, sdk_of, unread_response

_READ_SIZE = 2**16
_DRAINED_PIECES = 8  # after the last event; a source that sends more is just closed


class Source:
    """`open` or `aopen` gives an iterator of pieces; `close` or `aclose` releases everything, once."""

    def __init__(self, response: Any) -> None:
        if not any(test(response) for test in (_is_stream, _is_whole, _is_manager, inspect.isawaitable)):
            raise TypeError(
                "a response is an SDK's stream or result, an HTTP response, or an iterable of bytes, "
                f"dicts or str; got {type(response).__name__}"
            )
        self.response = response
        self.is_http = False
        self._manager: Any = None
        self._pieces: Any = None
        self._under_sdk: Any = None  # the HTTP response, when it is read in its SDK's place
        self._closed = False

    def require_sync(self) -> None:
        response = self.response
        if _is_httpx(response):
            is_sync = response.is_closed or hasattr(response.stream, "__iter__")
        else:
            is_sync = _is_whole(response) or hasattr(response, "__iter__") or hasattr(response, "__enter__")
            is_sync = is_sync or inspect.isgeneratorfunction(getattr(response, "iter_bytes", None))
        if not is_sync or inspect.isawaitable(response) or sdk_of(response) == "aiohttp":
            raise TypeError(
                "this response is asynchronous: use `async with`, `async for` and `await stream.aread()`"
            )

    def open(self) -> Iterator[Any]:
        self.require_sync()
        if _is_manager(self.response):
            self._manager, self.response = self.response, self.response.__enter__()
        pieces, status = self._find_pieces(want_async=False)
        self._pieces = iter(pieces)
        return self._pieces if status < 400 else _refused(self._pieces, status)

    async def aopen(self) -> AsyncIterator[Any]:
        if inspect.isawaitable(self.response):
            self.response = await self.response
        if _is_manager(manager := self.response):
            self.response = (
                await manager.__aenter__() if hasattr(manager, "__aenter__") else manager.__enter__()
            )
            self._manager = manager
        pieces, status = self._find_pieces(want_async=True)
        self._pieces = aiter(pieces) if hasattr(pieces, "__aiter__") else iter(pieces)
        arriving = as_async(self._pieces)
        return arriving if status < 400 else _arefused(arriving, status)

    def explain(self, error: BaseException) -> BaseException:
        """The exception that the caller should see for one that reading raised."""
        if self._under_sdk is not None:
            return as_sdk_error(error, sdk_of(self.response), self._under_sdk)
        return as_provider_error(error)

    def close(self, drain: bool = False) -> None:
        if self._closed:
            return
        self.require_sync()
        if not drain:
            _wake_reader(self.response)
        try:
            with suppress(Exception):  # the message is already whole
                for _ in range(_DRAINED_PIECES * drain):
                    next(self._pieces)
        finally:
            for close in self._closers("close"):
                close()

    async def aclose(self, drain: bool = False) -> None:
        try:
            with suppress(Exception):
                for _ in range(_DRAINED_PIECES * (drain and not self._closed)):
                    await anext(as_async(self._pieces))
        finally:
            for close in self._closers("aclose", "close"):
                if inspect.isawaitable(closing := close()):
                    await closing

    def _closers(self, *names: str) -> list[Any]:
        if self._closed:
            return []
        self._closed = True
        closers = []
        for thing in [self.response] + [self._pieces] * (self._pieces is not self.response):
            # A generator that another thread or task is inside cannot be closed; its reader will stop.
            if getattr(thing, "gi_running", False) or getattr(thing, "ag_running", False):
                continue
            if _is_httpx(thing) and (thing.is_closed or not hasattr(thing.stream, "__aiter__")):
                closers += [] if thing.is_closed else [thing.close]
            else:
                closers += [getattr(thing, name) for name in names if hasattr(thing, name)][:1]
        if self._manager is not None:
            leave = getattr(self._manager, "__aexit__", None) if "aclose" in names else None
            closers.append(partial(leave or self._manager.__exit__, None, None, None))
        return closers

    def _find_pieces(self, want_async: bool) -> tuple[Any, int]:
        if _is_whole(self.response):
            return [self.response], 200
        self._under_sdk = unread_response(self.response, is_ours=self._manager is not None)
        body = self.response if self._under_sdk is None else self._under_sdk
        status = getattr(body, "status_code", None) or getattr(body, "status", None)
        self.is_http = isinstance(status, int)
        return pieces_of(body, want_async), status if isinstance(status, int) else 200


def pieces_of(body: Any, want_async: bool) -> Any:
    """An iterable, sync or async, that gives each piece as soon as it has arrived."""
    if _is_httpx(body):
        is_async = want_async and hasattr(body.stream, "__aiter__")
        if body.is_stream_consumed or "content-encoding" in body.headers:
            return body.aiter_bytes() if is_async else body.iter_bytes()
        return body.aiter_raw() if is_async else body.iter_raw()  # the same bytes, through fewer layers
    if hasattr(body, "iter_bytes"):  # an SDK's `with_streaming_response`
        return body.iter_bytes()
    if hasattr(body, "iter_content"):  # requests
        return body.iter_content(None)
    if hasattr(getattr(body, "content", None), "iter_any"):  # aiohttp
        return body.content.iter_any()
    if hasattr(body, "read1"):  # binary files, pipes and urllib
        return iter(partial(body.read1, _READ_SIZE), b"")
    return body


def as_async(pieces: Any) -> AsyncIterator[Any]:
    return aiter(pieces) if hasattr(pieces, "__aiter__") else _one_by_one(pieces)


def _wake_reader(response: Any) -> None:
    """Closing a socket does not end another thread's wait on it. Only HTTP/1 has the socket to itself."""
    for name in ("http_response", "response", "_response"):  # where the SDKs keep the HTTP response
        response = getattr(response, name, response)
    with suppress(AttributeError, KeyError, OSError, RuntimeError, TypeError, ValueError):  # it has none
        if hasattr(response, "iter_content"):  # requests
            response.raw.shutdown()
        elif not _is_httpx(response):  # urllib
            socket.socket.shutdown(response.fp.raw._sock, socket.SHUT_RDWR)
        elif not response.is_closed and response.http_version.startswith("HTTP/1"):
            connection = response.extensions["network_stream"].get_extra_info("socket")
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # under TLS too, whose state the reader uses


def _is_whole(response: object) -> bool:
    is_record = isinstance(response, Mapping) or hasattr(response, "model_dump")
    return isinstance(response, str | bytes | bytearray | memoryview) or (
        is_record and not hasattr(response, "__next__") and not hasattr(response, "__anext__")
    )


def _is_httpx(response: object) -> bool:
    return hasattr(response, "aiter_bytes") and hasattr(response, "stream")


def _is_stream(response: object) -> bool:
    return any(hasattr(response, name) for name in ("__iter__", "__aiter__", "iter_bytes", "status"))


def _is_manager(response: object) -> bool:
    return not _is_stream(response) and (hasattr(response, "__enter__") or hasattr(response, "__aenter__"))


async def _one_by_one(pieces: Iterable[Any]) -> AsyncIterator[Any]:
    for piece in pieces:
        yield piece


def _refused(pieces: Iterator[bytes], status: int) -> Iterator[Any]:
    body = b""
    for piece in pieces:
        if len(body := body + piece) > _READ_SIZE:
            break
    raise _http_error(body, status)
    yield


async def _arefused(pieces: AsyncIterator[bytes], status: int) -> AsyncIterator[Any]:
    body = b""
    async for piece in pieces:
        if len(body := body + piece) > _READ_SIZE:
            break
    raise _http_error(body, status)
    yield


def _http_error(body: bytes, status: int) -> ProviderError:
    try:
        return ProviderError.from_body(json.loads(body), status)
    except (ValueError, RecursionError):
        return ProviderError.from_body(body.decode(errors="replace").strip(), status)
