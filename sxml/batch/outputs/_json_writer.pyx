"""Write rows as JSON Lines.

Rows are mostly long strings. This goes from a str's own storage to escaped UTF-8 in one pass, where JSON
libraries take two, and it writes what every reader accepts: U+FFFD for a lone surrogate, null for NaN.
"""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from sxml.base._text cimport Chars, chars_of
from sxml.batch._groups cimport GROUP, first_flagged, none_flagged
from sxml.batch.rows._writer cimport Writer

from msgspec.json import Encoder

cdef extern from "Python.h":
    char *PyByteArray_AS_STRING(object array)
    int PyByteArray_Resize(object array, Py_ssize_t size) except -1

ctypedef fused unit:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    STRETCH = 4096  # characters written between two checks for room
    LONGEST = 6  # bytes for one character, as in \u001b
    MAX_DEPTH = 1000  # bounds the C stack

# How each ASCII character is written, padded so that one fixed-size copy serves them all.
cdef char[128][8] SPELLING
cdef uint8_t[128] SPELLING_SIZE
cdef object encode_other = Encoder(enc_hook=str).encode


cdef int fill_spellings() except -1:
    cdef bytes quoted
    for code in range(128):
        quoted = encode_other(chr(code))
        SPELLING_SIZE[code] = len(quoted) - 2
        memcpy(SPELLING[code], <const char *> quoted + 1, len(quoted) - 2)
    return 0


fill_spellings()


cdef inline char *put_character(char *out, uint32_t code) noexcept nogil:
    if code < 0x80:
        memcpy(out, SPELLING[code], 8)
        return out + SPELLING_SIZE[code]
    if code < 0x800:
        out[0] = <char> (0xC0 | code >> 6)
        out[1] = <char> (0x80 | code & 0x3F)
        return out + 2
    if code < 0x10000:
        if 0xD800 <= code < 0xE000:
            code = 0xFFFD
        out[0] = <char> (0xE0 | code >> 12)
        out[1] = <char> (0x80 | code >> 6 & 0x3F)
        out[2] = <char> (0x80 | code & 0x3F)
        return out + 3
    out[0] = <char> (0xF0 | code >> 18)
    out[1] = <char> (0x80 | code >> 12 & 0x3F)
    out[2] = <char> (0x80 | code >> 6 & 0x3F)
    out[3] = <char> (0x80 | code & 0x3F)
    return out + 4


cdef char *put_characters(char *out, const unit *data, Py_ssize_t length) noexcept nogil:
    """Copy a group at a time, and go on from the first character in it that is not plain ASCII."""
    cdef const unit *end = data + length
    cdef uint8_t[GROUP] narrow, special
    cdef unit code
    cdef Py_ssize_t index
    while end - data >= GROUP:
        for index in range(GROUP):
            code = data[index]
            special[index] = (<unit> (code - 0x20) >= 0x60) | (code == 0x22) | (code == 0x5C)
            narrow[index] = <uint8_t> code
        memcpy(out, narrow, GROUP)
        if none_flagged(special):
            out, data = out + GROUP, data + GROUP
            continue
        index = first_flagged(special)
        out, data = put_character(out + index, data[index]), data + index + 1
        while data < end and data[0] >= 0x80:
            out, data = put_character(out, data[0]), data + 1
    while data < end:
        out, data = put_character(out, data[0]), data + 1
    return out


@cython.final
cdef class JsonWriter(Writer):
    cdef bytearray buffer
    cdef object compress
    cdef char *data
    cdef Py_ssize_t size, capacity
    cdef bint after_value  # so a comma comes before the next

    def __cinit__(self, Py_ssize_t expected_size=0, compress=None):
        self.buffer, self.compress = bytearray(), compress
        self.reserve(max(expected_size, 64))

    def finish(self):
        """Hand over what was written."""
        cdef bytearray lines = self.buffer
        PyByteArray_Resize(lines, self.size)
        self.buffer, self.size, self.capacity = bytearray(), 0, 0
        return lines if self.compress is None else self.compress(lines)

    cdef inline int reserve(self, Py_ssize_t more) except -1:
        if self.size + more > self.capacity:
            PyByteArray_Resize(self.buffer, self.size + self.size // 2 + more)
            self.data, self.capacity = PyByteArray_AS_STRING(self.buffer), len(self.buffer)
        return 0

    cdef inline int put(self, const char *text, Py_ssize_t size) except -1:
        self.reserve(size)
        memcpy(self.data + self.size, text, size)
        self.size += size
        return 0

    cdef inline int separate(self) except -1:
        if self.after_value:
            self.put(b",", 1)
        self.after_value = False
        return 0

    cdef inline int open(self, const char *mark) except -1:
        self.separate()
        return self.put(mark, 1)

    cdef inline int close(self, const char *mark, Py_ssize_t size) except -1:
        self.after_value = True
        return self.put(mark, size)

    cdef int start_object(self) except -1:
        return self.open(b"{")

    cdef int end_object(self) except -1:
        return self.close(b"}", 1)

    cdef int start_list(self) except -1:
        return self.open(b"[")

    cdef int end_list(self) except -1:
        return self.close(b"]", 1)

    cdef int start_string(self) except -1:
        return self.open(b'"')

    cdef int end_string(self) except -1:
        return self.close(b'"', 1)

    cdef int end_row(self) except -1:
        self.after_value = False
        return self.put(b"}\n", 2)

    cdef int key(self, str name) except -1:
        self.open(b'"')
        self.add_span(name, 0, len(name))
        return self.put(b'":', 2)

    cdef int number(self, Py_ssize_t number) except -1:
        self.separate()
        self.after_value = True
        return self.add_digits(number)

    cdef int add_digits(self, Py_ssize_t number) except -1:
        cdef char[24] digits
        cdef Py_ssize_t start = 24
        cdef size_t rest = <size_t> number if number >= 0 else 0 - <size_t> number
        while rest or start == 24:
            start -= 1
            digits[start] = <char> (0x30 + rest % 10)
            rest //= 10
        if number < 0:
            self.put(b"-", 1)
        return self.put(digits + start, 24 - start)

    cdef int add_span(self, str text, Py_ssize_t start, Py_ssize_t end) except -1:
        cdef Chars chars = chars_of(text)
        cdef Py_ssize_t count
        cdef char *out
        while start < end:
            count = min(end - start, <Py_ssize_t> STRETCH)
            self.reserve(count * LONGEST + GROUP)
            out = self.data + self.size
            if chars.kind == 1:
                out = put_characters(out, <const uint8_t *> chars.data + start, count)
            elif chars.kind == 2:
                out = put_characters(out, <const uint16_t *> chars.data + start, count)
            else:
                out = put_characters(out, <const uint32_t *> chars.data + start, count)
            self.size = out - self.data
            start += count
        return 0

    cdef int value(self, object value) except -1:
        return self.nested_value(value, 0)

    cdef int nested_value(self, object value, int depth) except -1:
        cdef bytes encoded
        if type(value) is str:
            self.start_string()
            self.add_span(<str> value, 0, len(<str> value))
            return self.end_string()
        if depth > MAX_DEPTH:
            return self.nested_value("(nested too deeply to write)", depth)
        if type(value) is list:
            self.start_list()
            for item in <list> value:
                self.nested_value(item, depth + 1)
            return self.end_list()
        if type(value) is dict:
            self.start_object()
            for key, item in (<dict> value).items():
                self.key(<str> key if type(key) is str else str(key))
                self.nested_value(item, depth + 1)
            return self.end_object()
        encoded = b"true" if value is True else b"false" if value is False else encode_other(value)
        self.separate()
        return self.close(encoded, len(encoded))


def encode(value):
    """One value, as JSON text."""
    cdef JsonWriter writer = JsonWriter()
    writer.value(value)
    return writer.finish().decode()
