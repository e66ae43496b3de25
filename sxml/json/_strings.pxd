# The text of a token that spans chunks or holds escapes: a real `str` with room to grow.

from sxml.base._text cimport Chars, PyUnicode_DATA, PyUnicode_KIND, PyUnicode_WRITE


cdef class GrowingText:
    cdef object buffer  # a str whose first `length` characters are the text; None until it is needed
    cdef Py_ssize_t length
    cdef Py_ssize_t capacity
    cdef Py_UCS4 max_char
    cdef object spare  # the previous buffer; the two alternate while the user holds the latest text
    cdef Py_ssize_t spare_capacity

    cdef void clear(self) noexcept
    # `bits` is the bitwise or of the characters: a str must be as narrow as its content allows.
    cdef int extend(self, const Chars *source, Py_ssize_t start, Py_ssize_t end, Py_UCS4 bits) except -1
    # The text so far, without a copy. It may grow again only after `reclaim`.
    cdef object lend(self)
    # `loans` counts the references that the caller can account for. Any other holder keeps its text.
    cdef int reclaim(self, Py_ssize_t loans) except -1
    cdef object copy(self)
    cdef Chars chars(self) noexcept
    cdef int _move(self, Py_ssize_t length, Py_UCS4 bits) except -1


cdef inline int push(GrowingText text, Py_UCS4 char) except -1:
    if text.length == text.capacity or char > text.max_char:
        text._move(text.length + 1, char)
    PyUnicode_WRITE(PyUnicode_KIND(text.buffer), PyUnicode_DATA(text.buffer), text.length, char)
    text.length += 1
    return 0
