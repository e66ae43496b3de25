from libc.stdint cimport uint32_t


cdef class LongTextDecoder:
    cdef object key, decode
    cdef bytes label
    cdef uint32_t *characters
    cdef Py_ssize_t capacity

    cdef dict read(self, bytes record)
