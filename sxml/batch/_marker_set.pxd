cdef class MarkerSet:
    cdef dict by_start  # the first two characters, as one number -> the literals that start so
    cdef str firsts
    cdef unsigned char[256] is_first, is_second  # by a character's low byte

    cdef str at(self, str text, Py_ssize_t position)
    cpdef bint begins(self, str text) except -1
    cpdef bint occurs_in(self, str text, Py_ssize_t start, Py_ssize_t end) except -1
