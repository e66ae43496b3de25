"""An event as a template: literal bytes, with holes for its text and for the fields that no reader uses."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memcmp

import re

import msgspec

cdef enum:
    LONGEST_TEMPLATE = 2048
    LONGEST_PAUSE = 64

cdef object decode_string = msgspec.json.Decoder(str).decode
cdef object find_values = re.compile(
    rb'[{,] ?"(\w+)": ?("(?:[^"\\]++|\\.)*+"|[0-9]++(?=[,}]))'
).finditer
cdef frozenset UNUSED_KEYS = frozenset([b"obfuscation", b"sequence_number", b"created"])


@cython.final
cdef class EventTemplate:
    cdef int start(self, bytes payload, object event) except -1:
        if self.wait:
            self.wait -= 1
            return 0
        if len(payload) > LONGEST_TEMPLATE or not payload.endswith(b"}"):
            return 0
        if (found := self.describe(event)) is None:
            return 0
        key, text, self.add_text = found
        cdef list literals = []
        cdef Py_ssize_t position = 0, matches = 0
        for value in find_values(payload):
            if value[1] == key:
                self.text_hole, matches = len(literals), matches + 1
            elif value[1] not in UNUSED_KEYS:
                continue
            literals.append(payload[position:value.start(2)])
            position = value.end()
        literals.append(payload[position:len(payload) - 1].rstrip(b" "))  # Anthropic pads the last brace
        self.literals, self.length = literals, 0
        if matches != 1 or self._text_of(payload) != text:
            self.stop()
        return 0

    cdef bint read(self, bytes payload) except -1:
        if self.literals is None:
            return False
        text = self._text_of(payload)
        if not text:
            self.stop()
            return False
        self.length += 1
        self.add_text(text)
        return True

    cdef int stop(self) except -1:
        if self.literals is not None:
            self.wait = self.pause = 0 if self.length else min(2 * self.pause + 1, LONGEST_PAUSE)
            self.literals = self.add_text = None
        return 0

    cdef str _text_of(self, bytes payload):
        """None unless the payload fits the template. A NUL follows the last byte, and ends every scan."""
        cdef const unsigned char *data = <const unsigned char *>PyBytes_AS_STRING(payload)
        cdef Py_ssize_t size = PyBytes_GET_SIZE(payload), holes = len(self.literals) - 1
        cdef Py_ssize_t hole, length, at = 0, start, text_start = 0, text_end = 0
        cdef bint escaped, text_escaped = False
        for hole in range(holes + 1):
            literal = self.literals[hole]
            length = PyBytes_GET_SIZE(literal)
            if length > size - at or memcmp(data + at, PyBytes_AS_STRING(literal), length):
                return None
            start = at = at + length
            if hole == holes:
                break
            if data[at] != c'"':
                while c"0" <= data[at] <= c"9":
                    at += 1
                if at == start or hole == self.text_hole:
                    return None
                continue
            at, escaped = at + 1, False
            while data[at] != c'"':
                if data[at] == c"\\":
                    at, escaped = at + 1, True
                if data[at] < 0x20:
                    return None
                at += 1
            at += 1
            if hole == self.text_hole:
                text_start, text_end, text_escaped = start, at, escaped
        while data[at] == c" ":
            at += 1
        if at != size - 1 or data[at] != c"}" or not text_end:
            return None
        try:
            if text_escaped:
                return decode_string(payload[text_start:text_end])
            return PyUnicode_DecodeUTF8(<const char *>data + text_start + 1, text_end - text_start - 2, NULL)
        except ValueError:
            return None
