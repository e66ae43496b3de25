"""Look for rare markers in every text, which a regular expression is too slow for."""

cimport cython
from cpython.unicode cimport PyUnicode_FindChar, PyUnicode_Tailmatch

from sxml.base._text cimport Chars, char_at, chars_of, is_space


@cython.final
cdef class MarkerSet:
    """Literal markers of two characters or more. A search makes one pass for each first character."""

    def __cinit__(self, literals):
        self.by_start, self.firsts = {}, ""
        for literal in dict.fromkeys(literals):
            self.by_start.setdefault(pair(ord(literal[0]), ord(literal[1])), []).append(literal)
            self.is_first[ord(literal[0]) & 0xFF] = self.is_second[ord(literal[1]) & 0xFF] = True
            if literal[0] not in self.firsts:
                self.firsts += literal[0]

    cdef str at(self, str text, Py_ssize_t position):
        cdef Chars chars = chars_of(text)
        cdef unsigned int first, second
        if not 0 <= position < chars.length - 1:
            return None
        first, second = char_at(&chars, position), char_at(&chars, position + 1)
        if self.is_first[first & 0xFF] and self.is_second[second & 0xFF]:
            for literal in self.by_start.get(pair(first, second), ()):
                if PyUnicode_Tailmatch(text, literal, position, chars.length, -1):
                    return literal
        return None

    cpdef bint begins(self, str text) except -1:
        """Whether the text starts with a marker, after any white space."""
        cdef Chars chars = chars_of(<str?> text)
        cdef Py_ssize_t position = 0
        while position < chars.length and is_space(char_at(&chars, position)):
            position += 1
        return self.at(text, position) is not None

    cpdef bint occurs_in(self, str text, Py_ssize_t start, Py_ssize_t end) except -1:
        cdef Py_ssize_t position
        cdef Py_UCS4 first
        for first in self.firsts:
            position = start - 1
            while (position := PyUnicode_FindChar(<str?> text, first, position + 1, end, 1)) >= 0:
                if self.at(text, position) is not None:
                    return True
        return False

    def find_all(self, str text not None):
        """The position and the text of each marker in `text`, in order."""
        cdef list found = []
        cdef Py_ssize_t position
        cdef Py_UCS4 first
        for first in self.firsts:
            position = -1
            while (position := PyUnicode_FindChar(text, first, position + 1, len(text), 1)) >= 0:
                if (literal := self.at(text, position)) is not None:
                    found.append((position, literal))
        return sorted(found)


cdef inline unsigned long long pair(unsigned long long first, unsigned long long second) noexcept:
    return first << 32 | second
