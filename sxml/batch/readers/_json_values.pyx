"""Cut a stream of JSON into its records, without decoding them."""

from libc.string cimport memchr

from sxml.batch.records.faults import RecordFault, too_large

_ENDS_EARLY = "the JSON is truncated here, or this record never closes; the records before it were read"


cdef class RecordSplitter:
    """The records are the items of a top-level array, and any other top-level value.

    It follows only strings and brackets, so a broken record is left for the decoder to report.
    """

    cdef list held  # the pieces of a record that began in an earlier chunk
    cdef Py_ssize_t held_size, limit
    cdef Py_ssize_t depth  # within the record
    cdef bint in_array, in_record, in_string, escaped

    def __cinit__(self, Py_ssize_t limit):
        self.limit = limit
        self.held = []

    def feed(self, bytes chunk not None):
        cdef const char *data = chunk
        cdef Py_ssize_t size = len(chunk), position = 0, start = 0
        cdef list records = []
        cdef char byte
        while position < size:
            byte = data[position]
            if self.in_string:
                position = self._skip_string(data, position, size)
                continue
            if not self.in_record:
                if byte == b"[" and not self.in_array:
                    self.in_array = True
                elif byte == b"]" and self.in_array:
                    self.in_array = False
                elif byte not in b", \t\r\n":
                    self.in_record = True
                    start = position
            if not self.in_record:
                pass
            elif byte == b'"':
                self.in_string = True
            elif byte in b"{[":
                self.depth += 1
            elif self.depth and byte in b"}]":
                self.depth -= 1
                if not self.depth:
                    records.append(self._finish(chunk[start : position + 1]))
            elif not self.depth and (byte in b",\n" or (byte == b"]" and self.in_array)):
                records.append(self._finish(chunk[start:position]))
                continue
            position += 1
        if self.in_record:
            self.held_size += size - start
            if self.held_size <= self.limit:
                self.held.append(chunk[start:])
        return records

    def end(self):
        if self.in_array or self.depth or self.in_string:
            return [RecordFault("truncated", _ENDS_EARLY)]
        return [self._finish(b"")] if self.in_record else []

    cdef Py_ssize_t _skip_string(self, const char *data, Py_ssize_t position, Py_ssize_t size) noexcept:
        """Go past the next quote, which ends the string unless an odd number of backslashes precedes it."""
        cdef const char *quote
        cdef const char *line_end
        cdef Py_ssize_t stop, run = 0
        if self.escaped:
            self.escaped = False
            return position + (data[position] != b"\n")
        quote = <const char *> memchr(data + position, b'"', size - position)
        stop = quote - data if quote else size
        # No string has a raw line break, so a stray quote in indented JSON spoils only its own record.
        line_end = <const char *> memchr(data + position, b"\n", stop - position)
        if line_end:
            self.in_string = False
            return line_end - data
        while stop - run > position and data[stop - run - 1] == b"\\":
            run += 1
        if not quote:
            self.escaped = run % 2
            return size
        self.in_string = run % 2
        return stop + 1

    cdef object _finish(self, bytes last):
        cdef object record = last
        if self.held_size + len(last) > self.limit:
            record = too_large(self.limit)
        elif self.held:
            record = b"".join([*self.held, last])
        self.held = []
        self.held_size = 0
        self.in_record = False
        return record
