"""Decode a record that is mostly one long string, faster than a JSON library does.

The string is unescaped here, straight into characters. The JSON library gets the rest of the record, with
a token in the string's place, so it still judges the structure. Any doubt leaves the whole record to it.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memchr, memcmp, memcpy

from sxml.base._text cimport PyUnicode_DATA
from sxml.batch._groups cimport GROUP, first_flagged, none_flagged

import os

from msgspec.json import encode

cdef extern from "Python.h":
    object PyUnicode_New(Py_ssize_t length, Py_UCS4 widest)

ctypedef fused unit:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    LONGEST_RECORD = 1048576  # bounds the scratch space, which takes four bytes for each of these
    INVALID = 0x110000

cdef str TOKEN = os.urandom(8).hex()
cdef bytes TOKEN_BYTES = TOKEN.encode()


@cython.final
cdef class LongTextDecoder:
    def __cinit__(self, str key not None, decode):
        self.key, self.decode, self.label = key, decode, encode(key.encode(errors="replace").decode()) + b":"

    def __dealloc__(self):
        PyMem_Free(self.characters)

    cdef dict read(self, bytes record):
        """The decoded record, or None."""
        cdef const uint8_t *data = record
        cdef const uint8_t *rest
        cdef uint32_t *grown
        cdef Py_ssize_t size = len(record), start, length = 0, tail
        cdef uint32_t bits = 0
        start = after_label(data, size, self.label) if size <= LONGEST_RECORD else 0
        if not start:
            return None
        start += data[start] == b" "  # A bytes object ends in a NUL, so this cannot read past it.
        if data[start] != b'"':
            return None
        start += 1
        if size > self.capacity:
            grown = <uint32_t *> PyMem_Realloc(self.characters, 2 * size * sizeof(uint32_t))
            if not grown:
                raise MemoryError
            self.characters, self.capacity = grown, 2 * size
        rest = unescape(data + start, data + size, self.characters, &length, &bits)
        if not rest:
            return None
        tail = data + size - rest
        shorter = PyBytes_FromStringAndSize(NULL, start + len(TOKEN_BYTES) + tail)
        memcpy(PyBytes_AS_STRING(shorter), data, start)
        memcpy(PyBytes_AS_STRING(shorter) + start, <const char *> TOKEN_BYTES, len(TOKEN_BYTES))
        memcpy(PyBytes_AS_STRING(shorter) + start + len(TOKEN_BYTES), rest, tail)
        try:
            decoded = self.decode(shorter)
        except (ValueError, RecursionError):
            return None
        if type(decoded) is not dict or (<dict> decoded).get(self.key) != TOKEN:
            return None  # The label was that of a nested or a repeated key.
        (<dict> decoded)[self.key] = new_str(self.characters, length, bits)
        return decoded


cdef Py_ssize_t after_label(const uint8_t *data, Py_ssize_t size, bytes label) noexcept:
    """The position after the first `label`, or 0 if there is none."""
    cdef Py_ssize_t length = len(label), position = length - 1
    cdef const uint8_t *colon
    while position < size:
        colon = <const uint8_t *> memchr(data + position, b":", size - position)
        if not colon:
            break
        position = colon + 1 - data
        if not memcmp(data + position - length, PyBytes_AS_STRING(label), length):
            return position
    return 0


cdef object new_str(const uint32_t *characters, Py_ssize_t length, uint32_t bits):
    text = PyUnicode_New(length, <Py_UCS4> min(bits, 0x10FFFFU))
    if bits < 0x100:
        copy_narrowing(<uint8_t *> PyUnicode_DATA(text), characters, length)
    elif bits < 0x10000:
        copy_narrowing(<uint16_t *> PyUnicode_DATA(text), characters, length)
    else:
        copy_narrowing(<uint32_t *> PyUnicode_DATA(text), characters, length)
    return text


cdef void copy_narrowing(unit *out, const uint32_t *characters, Py_ssize_t length) noexcept nogil:
    cdef unit[GROUP] group
    cdef Py_ssize_t index
    while length >= GROUP:
        for index in range(GROUP):
            group[index] = <unit> characters[index]
        memcpy(out, group, sizeof(group))
        out, characters, length = out + GROUP, characters + GROUP, length - GROUP
    for index in range(length):
        out[index] = <unit> characters[index]


cdef const uint8_t *unescape(
    const uint8_t *data, const uint8_t *end, uint32_t *characters, Py_ssize_t *length, uint32_t *bits
) noexcept nogil:
    """Return where the closing quote is, or NULL. `bits` gets those of all wide characters.

    There is a NUL at `end`, which no step gets past.
    """
    cdef uint32_t *out = characters
    cdef uint8_t[GROUP] group, special
    cdef uint8_t byte
    cdef Py_ssize_t index
    cdef uint32_t code, seen = 0
    while True:
        if end - data >= GROUP:
            memcpy(group, data, GROUP)
            for index in range(GROUP):
                byte = group[index]
                special[index] = (<uint8_t> (byte - 0x20) >= 0x60) | (byte == 0x22) | (byte == 0x5C)
                out[index] = byte
            if none_flagged(special):
                out, data = out + GROUP, data + GROUP
                continue
            index = first_flagged(special)
            out, data = out + index, data + index
        while True:
            code = data[0]
            if code == 0x5C:
                code = read_escape(&data)
            elif code >= 0x80:
                code = read_utf8(&data)
            elif code == 0x22:
                length[0], bits[0] = out - characters, seen
                return data
            elif code < 0x20:
                return NULL
            else:
                data += 1
            if code >= INVALID:
                return NULL
            seen |= code
            out[0] = code
            out += 1
            if data[0] != 0x5C and data[0] < 0x80:
                break


# What each escape of one letter stands for, and each hexadecimal digit. INVALID for any other byte.
cdef uint32_t[256] ESCAPED, DIGIT
for _byte in range(256):
    ESCAPED[_byte] = dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t')).get(_byte, INVALID)
    DIGIT[_byte] = int(chr(_byte), 16) if chr(_byte) in "0123456789abcdefABCDEF" else INVALID


cdef inline uint32_t read_escape(const uint8_t **cursor) noexcept nogil:
    cdef const uint8_t *data = cursor[0]
    cdef uint32_t code, low
    if data[1] != b"u":
        cursor[0] += 2
        return ESCAPED[data[1]]
    code = read_hex(data + 2)
    cursor[0] += 6
    if not 0xD800 <= code < 0xE000:
        return code
    low = read_hex(data + 8) if code < 0xDC00 and data[6] == 0x5C and data[7] == b"u" else 0
    cursor[0] += 6
    return 0x10000 + ((code - 0xD800) << 10) + low - 0xDC00 if 0xDC00 <= low < 0xE000 else INVALID


cdef inline uint32_t read_hex(const uint8_t *data) noexcept nogil:
    cdef uint32_t code = 0
    cdef int index
    for index in range(4):
        if DIGIT[data[index]] == INVALID:
            return INVALID
        code = code << 4 | DIGIT[data[index]]
    return code


cdef inline uint32_t read_utf8(const uint8_t **cursor) noexcept nogil:
    cdef const uint8_t *data = cursor[0]
    cdef uint32_t code
    if data[0] < 0xC2 or data[1] & 0xC0 != 0x80:
        return INVALID
    if data[0] < 0xE0:
        cursor[0] += 2
        return (data[0] & 0x1F) << 6 | data[1] & 0x3F
    if data[2] & 0xC0 != 0x80:
        return INVALID
    code = (data[0] & 0x0F) << 12 | (data[1] & 0x3F) << 6 | data[2] & 0x3F
    if data[0] < 0xF0:
        cursor[0] += 3
        return INVALID if code < 0x800 or 0xD800 <= code < 0xE000 else code
    if data[3] & 0xC0 != 0x80:
        return INVALID
    cursor[0] += 4
    code = code << 6 | data[3] & 0x3F
    return INVALID if code < 0x10000 else code
