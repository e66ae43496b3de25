"""Cut a stream of bytes into JSON values, without decoding them."""

cimport cython
from libc.string cimport memchr


@cython.final
cdef class Splitter:
    """The values are the items of a top-level array, and any other top-level value.

    It follows only strings and brackets, so a broken value is left for a decoder to report. A value of more
    than `limit` bytes is not kept, and comes out as None.

    `objects_only` is for a provider's events. Only braces count then, and a line that starts with anything
    else, or that stops inside a string, comes out at once, so that it cannot hold up a live stream.
    """

    cdef list held  # the pieces of a value that began in an earlier chunk
    cdef readonly Py_ssize_t held_size
    cdef Py_ssize_t limit, depth
    cdef bint objects_only, in_array, in_value, in_string, escaped

    def __cinit__(self, Py_ssize_t limit, bint objects_only=False):
        self.limit, self.objects_only, self.held = limit, objects_only, []

    @property
    def is_cut(self):
        """Whether the input so far stops inside a string or a bracket."""
        return self.in_array or self.depth > 0 or self.in_string

    def feed(self, bytes chunk not None):
        """The values that this chunk finishes."""
        cdef const char *data = chunk
        cdef Py_ssize_t size = len(chunk), position = 0, start = 0
        cdef list values = []
        cdef char byte
        while position < size:
            byte = data[position]
            if self.in_string:
                if byte != b"\n":
                    position = self._skip_string(data, position, size)
                    continue
                # No string has a raw line break, so a stray quote spoils only its own value.
                self.in_string = self.escaped = False
                if self.objects_only:
                    self.depth = 0
            if not self.in_value:
                if byte == (c"]" if self.in_array else c"[") or (self.objects_only and byte in b"[]"):
                    self.in_array = byte == b"["
                elif byte not in b", \t\r\n":
                    self.in_value, start = True, position
                    self.depth = byte in b"{["
                    self.in_string = byte == b'"' and not self.objects_only
            elif self.objects_only and not self.depth:
                if byte == b"\n":
                    values.append(self._finish(chunk[start:position]))
            elif byte == b'"':
                self.in_string = True
            elif byte == b"{" or (byte == b"[" and not self.objects_only):
                self.depth += 1
            elif self.depth:
                self.depth -= byte == b"}" or (byte == b"]" and not self.objects_only)
                if not self.depth:
                    values.append(self._finish(chunk[start : position + 1]))
            elif byte in b",\n" or (byte == b"]" and self.in_array):
                values.append(self._finish(chunk[start:position]))
                continue
            position += 1
        if self.in_value:
            self.held_size += size - start
            if self.held_size <= self.limit:
                self.held.append(chunk[start:])
        return values

    def end(self):
        """The value that the input stops in, whole or not, as a list of one or none."""
        return [self._finish(b"")] if self.in_value else []

    cdef Py_ssize_t _skip_string(self, const char *data, Py_ssize_t position, Py_ssize_t size) noexcept:
        """Go to the next line break, or past the next quote, which ends the string unless it is escaped."""
        cdef const char *quote
        cdef const char *line_end
        cdef Py_ssize_t stop, backslashes = 0
        if self.escaped:
            self.escaped = False
            return position + 1
        quote = <const char *> memchr(data + position, b'"', size - position)
        stop = quote - data if quote else size
        line_end = <const char *> memchr(data + position, b"\n", stop - position)
        if line_end:
            return line_end - data
        while stop - backslashes > position and data[stop - backslashes - 1] == b"\\":
            backslashes += 1
        if not quote:
            self.escaped = backslashes % 2
            return size
        self.in_string = backslashes % 2
        return stop + 1

    cdef bytes _finish(self, bytes value):
        if self.held_size + len(value) > self.limit:
            value = None
        elif self.held:
            value = b"".join([*self.held, value])
        self.held, self.held_size, self.in_value = [], 0, False
        return value
