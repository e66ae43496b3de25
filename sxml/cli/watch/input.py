"""Tell a provider's response from a model's own text, reading as few bytes as possible."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from sxml.base.signatures import SIGNATURES
from sxml.errors import LimitError, ParseError
from sxml.json import JsonParser
from sxml.messages.decoding._framing import MAX_EVENT_SIZE
from sxml.messages.provider_error import is_error_body
from sxml.messages.providers.recognition import OPENING_KEYS, is_preamble, reader_for

_NOT_UTF8 = {"UTF-16": "save it as UTF-8", "gzip": "pipe it through gunzip, or give curl --compressed"}
_BLANK, _SPACES, _LINE_ENDS, _IN_LINE = map(re.compile, (rb"\s+", rb" +", rb"[\r\n]+", rb"[^\r\n]+"))
_HTTP_STATUS = re.compile(rb"HTTP/[\d.]+ (\d{3})")
_SSE_FIELDS = (b"data:", b"error:", b"event:", b"id:", b"retry:", b":")


@dataclass
class HttpResponse:
    """What `curl -i` wrote, in a shape that `read_stream` takes."""

    status: int
    body: Iterator[bytes]

    def __iter__(self) -> Iterator[bytes]:
        return self.body


class _Head:
    """The start of the input, read only as far as it is looked at."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.chunks = iter(chunks)
        self.data = bytearray()

    def read_more(self) -> bool:
        if len(self.data) > MAX_EVENT_SIZE:
            problem = f"the first event is over max_event_size={MAX_EVENT_SIZE} bytes"
            raise LimitError(problem, "max_event_size")
        chunk = next(self.chunks, b"")
        self.data += chunk
        return bool(chunk)

    def has(self, prefix: bytes, at: int) -> bool:
        while len(self.data) < at + len(prefix) and prefix.startswith(self.data[at:]) and self.read_more():
            pass
        return self.data.startswith(prefix, at)

    def skip(self, run: re.Pattern[bytes], at: int) -> int:
        """Where a run of one class of bytes ends."""
        while (at < len(self.data) or self.read_more()) and (match := run.match(self.data, at)):
            at = match.end()
        return at

    def line(self, at: int) -> bytes:
        """The line that starts at `at`, with its end."""
        end = self.skip(_IN_LINE, at)
        return bytes(self.data[at : end + 1 + self.has(b"\r\n", end)])

    def pieces(self, at: int) -> Iterator[bytes]:
        return chain([bytes(self.data[at:])], self.chunks)


def open_input(chunks: Iterable[bytes], kind: str | None = None) -> Iterable[bytes] | Iterable[str]:
    """The input for `read_stream`: bytes if it is a response, and str if it is text. `kind` says which."""
    head = _Head(chunks)
    for name, advice in _NOT_UTF8.items():
        if any(head.has(start, 0) for start in SIGNATURES[name]):
            raise ParseError(f"the input is {name}; {advice}", "encoding")
    start = len(codecs.BOM_UTF8) * head.has(codecs.BOM_UTF8, 0)
    if kind != "text":
        status, start = _skip_http_headers(head, start)
        if status >= 400:
            return HttpResponse(status, head.pieces(start))
        if status >= 300:
            raise ParseError(f"the response is a redirect (HTTP {status}); give curl -L", "redirect")
    first = head.skip(_BLANK, start)
    if first == len(head.data):
        raise ParseError("the input is empty", "empty")
    if kind == "response" or (kind is None and (_is_sse(head, first) or _is_record(head, first))):
        return head.pieces(first)
    return codecs.iterdecode(head.pieces(start), "utf-8", "replace")


def _skip_http_headers(head: _Head, at: int) -> tuple[int, int]:
    """The last status, and where the body starts. A proxy or a redirect adds a block of its own."""
    status = 200
    while head.has(b"HTTP/", at) and (match := _HTTP_STATUS.match(head.line(at))):
        status = int(match[1])
        while (line := head.line(at)).strip():
            at += len(line)
        at += len(line)
    return status, at


def _is_sse(head: _Head, at: int) -> bool:
    """Text may start with "id:" or "data:" too, so look for an event that holds JSON."""
    has_event = False
    while field := next((field for field in _SSE_FIELDS if head.has(field, at)), None):
        value = head.skip(_SPACES, at + len(field))
        if field in (b"data:", b"error:"):
            if head.has(b"{", value) or head.has(b"[DONE]", value):
                return True
            if value < len(head.data) and head.data[value] not in b":\r\n":
                return has_event
        line = head.line(at)
        has_event = has_event or field == b"event:"
        at = head.skip(_LINE_ENDS, at + len(line))
        if at == len(head.data):  # either a stream that was cut before its first event, or a line of prose
            return head.data.endswith((b"\n\n", b"\r\n\r\n", b"\r\r")) or field in (b"event:", b"data:")
    return False


def _is_record(head: _Head, at: int) -> bool:
    """Whether the first JSON object, bare or in an array, is a provider's."""
    if head.has(b"[", at):
        at = head.skip(_BLANK, at + 1)
    if not (head.has(b"{", at) and head.has(b'"', head.skip(_BLANK, at + 1))):
        return False
    parser = JsonParser(fail_fast=True)
    while True:
        try:
            parser.write(head.data[at:])
        except ParseError:
            return reader_for(parser.value or {}) is not None
        at, record = len(head.data), parser.value or {}
        # Wait for more only if it starts like a provider's record: a model's own JSON must show at once.
        if not (OPENING_KEYS.issuperset(islice(record, 2)) or next(iter(record)) == "error"):
            reader = reader_for(record)
            return reader is not None and any(key in record for key in reader.model_keys)
        if parser.complete:
            return is_preamble(record) or is_error_body(record) or reader_for(record) is not None
        if not head.read_more():
            return False  # as text, all of it shows, and it is marked as cut
