# The text of a token that spans chunks or holds escapes: a real `str` with room to grow.

from sxml._text cimport Chars


cdef class GrowingText:
    cdef object buffer  # a str whose first `length` characters are the text; None until it is needed
    cdef Py_ssize_t length
    cdef Py_ssize_t capacity
    cdef Py_UCS4 max_char
    cdef object spare  # the previous buffer, to take turns with a reader who keeps the latest text
    cdef Py_ssize_t spare_capacity

    cdef void clear(self) noexcept
    # `bits` is the bitwise or of the characters: a str must be as narrow as its content allows.
    cdef int extend(self, const Chars *source, Py_ssize_t start, Py_ssize_t end, Py_UCS4 bits) except -1
    cdef int push(self, Py_UCS4 char) except -1
    # The text so far, without a copy. It may grow again only after `reclaim`.
    cdef object lend(self)
    # `loans` counts the references that the caller can account for. Any other holder keeps its text.
    cdef int reclaim(self, Py_ssize_t loans) except -1
    cdef object copy(self)
    cdef Chars chars(self) noexcept
    cdef int _move(self, Py_ssize_t length, Py_UCS4 bits) except -1
