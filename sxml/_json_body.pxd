cdef class JsonBody:
    cdef int feed(self, str text, Py_ssize_t start, Py_ssize_t end) except -1
    cdef object value(self)
    cdef str finish(self, Py_ssize_t content_start)
