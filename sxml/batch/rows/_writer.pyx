"""The writer that collects rows as dicts, and the base of all others."""

from sxml.base._text cimport PyUnicode_Substring


cdef class Writer:
    def __cinit__(self):
        self.current = self.rows = []
        self.outer = []
        self.pieces = []

    def finish(self):
        return self.rows

    cdef int start_object(self) except -1:
        return enter(self, {})

    cdef int end_object(self) except -1:
        self.current = self.outer.pop()
        return 0

    cdef int start_list(self) except -1:
        return enter(self, [])

    cdef int end_list(self) except -1:
        return self.end_object()

    cdef int end_row(self) except -1:
        return self.end_object()

    cdef int key(self, str name) except -1:
        self.next_key = name
        return 0

    cdef int value(self, object value) except -1:
        if type(self.current) is list:
            (<list> self.current).append(value)
        else:
            (<dict> self.current)[self.next_key] = value
        return 0

    cdef int number(self, Py_ssize_t number) except -1:
        return self.value(number)

    cdef int start_string(self) except -1:
        return 0

    cdef int add_span(self, str text, Py_ssize_t start, Py_ssize_t end) except -1:
        self.pieces.append(PyUnicode_Substring(text, start, end))
        return 0

    cdef int add_digits(self, Py_ssize_t number) except -1:
        self.pieces.append(str(number))
        return 0

    cdef int end_string(self) except -1:
        self.value("".join(self.pieces))
        del self.pieces[:]
        return 0


cdef int enter(Writer writer, object container) except -1:
    writer.value(container)
    writer.outer.append(writer.current)
    writer.current = container
    return 0
