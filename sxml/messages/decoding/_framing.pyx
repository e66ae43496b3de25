"""Cut a byte stream into payloads: server-sent events (WHATWG HTML 9.2.6), or JSON objects in a row."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from libc.string cimport memchr, memcmp

from collections import deque

from sxml.errors import LimitError
from sxml.json._splitter import Splitter

MAX_EVENT_SIZE = 2**25


cdef class Framer:
    def __cinit__(self, max_event_size=MAX_EVENT_SIZE, *options):
        if not isinstance(max_event_size, int) or max_event_size < 1:
            raise ValueError(f"max_event_size is a whole number above 0, not {max_event_size!r}")
        self.max_size = min(max_event_size, 2**31 - 2)

    cdef int push(self, bytes chunk) except -1:
        return 0

    cdef bytes next_payload(self):
        return None

    cdef bytes leftover(self):
        return None

    cdef int _check(self, Py_ssize_t size) except -1:
        if size > self.max_size:
            raise LimitError(f"an event is over max_event_size={self.max_size} bytes", "max_event_size")
        return 0


cdef inline bint is_field(const char *line, Py_ssize_t length, const char *name, Py_ssize_t size) noexcept:
    return length >= size and memcmp(line, name, size) == 0 and (length == size or line[size] == c":")


cdef inline bytes value_of(const char *line, Py_ssize_t length, Py_ssize_t name_size):
    cdef Py_ssize_t start = min(name_size + 1, length)
    if start < length and line[start] == c" ":
        start += 1
    return PyBytes_FromStringAndSize(line + start, length - start)


@cython.final
cdef class SseFramer(Framer):
    """Line ends are ASCII, so decoding each event's bytes gives the same text as decoding the stream.

    With `keep_stray`, a block of lines that are no fields is a payload marked as an error: that is how
    Gemini and llama.cpp report one in mid-stream.
    """

    def __cinit__(self, max_event_size=MAX_EVENT_SIZE, keep_stray=False):
        self.chunk, self.unfinished, self.last_id = b"", bytearray(), b""
        self.next_lf = -1
        if keep_stray:
            self.stray = bytearray()

    def write(self, bytes chunk not None):
        with cython.critical_section(self):
            self.push(chunk)

    def next_event(self, bint at_end=False):
        """(type, data, id, retry) in bytes, or None. `at_end` gives the event that no blank line ended."""
        with cython.critical_section(self):
            data = self.leftover() if at_end else self.next_payload()
            return None if data is None else (self.dispatched_event, data, self.last_id, self.retry)

    cdef int push(self, bytes chunk) except -1:
        if self.position < PyBytes_GET_SIZE(self.chunk):
            chunk = self.chunk[self.position:] + chunk
        self.chunk, self.position, self.next_lf = chunk, 0, -1
        return 0

    cdef bytes next_payload(self):
        cdef bytes chunk = self.chunk, line, payload
        cdef const char *text = PyBytes_AS_STRING(chunk)
        cdef const char *found
        cdef Py_ssize_t start, end, held, size = PyBytes_GET_SIZE(chunk)
        while self.position < size:
            start = self.position
            if self.after_cr:
                self.after_cr = False
                if text[start] == c"\n":
                    self.position += 1
                    continue
            if self.next_lf < start:
                found = <const char *>memchr(text + start, c"\n", size - start)
                self.next_lf = size if found == NULL else found - text
            found = <const char *>memchr(text + start, c"\r", self.next_lf - start)
            end = self.next_lf if found == NULL else found - text
            held = 0 if self.data is None else len(self.data)
            if end == size:
                self._hold(size, held)
                break
            if self.unfinished:
                self._hold(end, held)
                line, self.unfinished = bytes(self.unfinished), bytearray()
                payload = self._read_line(line, len(line))
            else:
                self._check(held + end - start)
                payload = self._read_line(text + start, end - start)
            self.position, self.after_cr = end + 1, text[end] == c"\r"
            if payload is not None:
                return payload
        self.chunk, self.position = b"", 0
        return None

    cdef bytes leftover(self):
        cdef bytes line = bytes(self.unfinished)
        self.unfinished = bytearray()
        payload = self._read_line(line, len(line)) if line else None
        return self._dispatch() if payload is None else payload

    cdef int _hold(self, Py_ssize_t end, Py_ssize_t held) except -1:
        """Move the input up to `end` to `unfinished`. `held` bytes of the same payload are kept elsewhere."""
        self._check(held + len(self.unfinished) + end - self.position)
        self.unfinished += self.chunk[self.position:end]
        self.position = end
        return 0

    cdef bytes _read_line(self, const char *line, Py_ssize_t length):
        if not self.past_bom:
            self.past_bom = True
            if length >= 3 and memcmp(line, b"\xef\xbb\xbf", 3) == 0:
                line, length = line + 3, length - 3
        if length == 0:
            return self._dispatch()
        if is_field(line, length, b"data", 4):
            value = value_of(line, length, 4)
            if self.data is None:
                self.data = value
            else:
                if type(self.data) is bytes:
                    self.data = bytearray(self.data)
                self.data += b"\n" + value
        elif is_field(line, length, b"event", 5):
            self.event = value_of(line, length, 5)
        elif is_field(line, length, b"id", 2):
            if memchr(line, 0, length) == NULL:
                self.last_id = value_of(line, length, 2)
        elif is_field(line, length, b"retry", 5):
            value = value_of(line, length, 5)
            if value.isdigit() and len(value) < 20:
                self.retry = int(value)
        elif line[0] != c":" and self.stray is not None:
            self._check(len(self.stray) + length)
            self.stray += line[:length] + b"\n"
        return None

    cdef bytes _dispatch(self):
        data = self.data
        self.dispatched_event, self.event, self.data = self.event, None, None
        self.is_error = self.dispatched_event is not None and self.dispatched_event == b"error"
        if self.stray:
            stray, self.stray = bytes(self.stray), bytearray()
            if data is None and stray.startswith((b"{", b"[", b"error:")):
                self.is_error = True
                return stray.removeprefix(b"error:")
        return <bytes>data if data is None or type(data) is bytes else bytes(data)


@cython.final
cdef class JsonFramer(Framer):
    """Objects on one line or many, bare or in an array: NDJSON, a whole body, Gemini without `alt=sse`.

    Any other line is a payload too, so that its reader can report it.
    """

    def __cinit__(self, max_event_size=MAX_EVENT_SIZE):
        self.splitter, self.payloads = Splitter(self.max_size, objects_only=True), deque()

    cdef int push(self, bytes chunk) except -1:
        self.payloads.extend(self.splitter.feed(chunk))
        return 0

    cdef bytes next_payload(self):
        if not self.payloads:
            self._check(self.splitter.held_size)
            return None
        if (payload := self.payloads.popleft()) is None:
            self._check(self.max_size + 1)
        return payload

    cdef bytes leftover(self):
        return next(iter(self.splitter.end()), None)
