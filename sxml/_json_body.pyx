"""The body of a JSON tag. It is text only, until the JSON machine reads it."""

cimport cython


@cython.final
cdef class JsonBody:
    cdef int feed(self, str text, Py_ssize_t start, Py_ssize_t end) except -1:
        return 0

    cdef object value(self):
        return None

    cdef str finish(self, Py_ssize_t content_start):
        return None
