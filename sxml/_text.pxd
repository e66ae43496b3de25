# Text plumbing for the compiled modules: reading a str in place, growing one, decoding bytes.

cdef extern from "Python.h":
    int PyUnicode_KIND(object text)
    void *PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    Py_UCS4 PyUnicode_READ(int kind, const void *data, Py_ssize_t index) nogil
    void PyUnicode_WRITE(int kind, void *data, Py_ssize_t index, Py_UCS4 value) nogil
    str PyUnicode_Substring(object text, Py_ssize_t start, Py_ssize_t end)
    str PyUnicode_FromKindAndData(int kind, const void *data, Py_ssize_t length)


cdef struct Chars:
    # Borrowed: valid while its str lives, or until its Rope next changes.
    const void *data
    Py_ssize_t length
    int kind


cdef inline Chars chars_of(str text) noexcept:
    cdef Chars chars
    chars.data = PyUnicode_DATA(text)
    chars.length = PyUnicode_GET_LENGTH(text)
    chars.kind = PyUnicode_KIND(text)
    return chars


cdef inline Py_UCS4 char_at(const Chars *chars, Py_ssize_t index) noexcept nogil:
    return PyUnicode_READ(chars.kind, chars.data, index)


cdef inline bint is_space(Py_UCS4 point) noexcept nogil:
    # The white space of XML and JSON alike.
    return point == " " or point == "\n" or point == "\t" or point == "\r"


cdef class Rope:
    cdef Chars chars
    cdef Py_ssize_t capacity

    cdef int append(self, str text, Py_ssize_t start, Py_ssize_t end) except -1
    cdef str slice(self, Py_ssize_t start, Py_ssize_t end)
    cdef void drop_front(self, Py_ssize_t count) noexcept
    cdef int _reserve(self, Py_ssize_t length, int kind) except -1


cdef class Utf8Decoder:
    cdef bytes tail

    cdef str decode(self, object chunk, bint strict)
    cdef str flush(self, bint strict)
