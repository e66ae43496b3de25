# `trim` and `unescape`, applied to an element's own text piece by piece.

from sxml.base._text cimport Rope

cpdef enum Trim:
    NO_TRIM
    TRIM_NEWLINE
    TRIM_SPACE


cdef class TextFilter:
    cdef Trim trim
    cdef bint unescape
    cdef bint started  # the start of the text has been trimmed
    cdef Rope blank  # white space that is trimmed if the text ends here
    cdef str entity  # an unfinished entity

    cdef str push(self, str text)
    cdef str interrupt(self)
    cdef str finish(self)
    cdef Py_ssize_t held(self) noexcept

    cdef str _trim_space(self, str text)
    cdef str _trim_newline(self, str text)
    cdef str _unescape(self, str text)


cdef TextFilter new_filter(Trim trim, bint unescape)
cpdef str unescape(str text)
