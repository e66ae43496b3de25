# The seam between rows and output formats. A row is described by calls on a Writer, and `finish()` gives all
# the rows of a block. This class builds dicts. A format overrides every method, or only `finish`.

cdef class Writer:
    cdef list rows
    cdef list outer  # the containers around `current`
    cdef object current
    cdef str next_key
    cdef list pieces

    cdef int start_object(self) except -1
    cdef int end_object(self) except -1
    cdef int start_list(self) except -1
    cdef int end_list(self) except -1
    cdef int end_row(self) except -1
    cdef int key(self, str name) except -1
    cdef int value(self, object value) except -1
    cdef int number(self, Py_ssize_t number) except -1

    # A string, in pieces.
    cdef int start_string(self) except -1
    cdef int add_span(self, str text, Py_ssize_t start, Py_ssize_t end) except -1
    cdef int add_digits(self, Py_ssize_t number) except -1
    cdef int end_string(self) except -1
