"""A `str` that grows in place while nobody else holds it, so that a live value costs no copy per token.

That rewrites a field of CPython's own, so it is done only on the versions that were tested, 3.11 to 3.14.
On any other, each `lend` makes a copy.
"""

cimport cython
from cpython.object cimport PyObject
from libc.string cimport memcpy

from sxml.base._text cimport (
    FREE_THREADED, PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND, PyUnicode_WRITE, char_at,
    is_unshared,
)

cdef extern from "Python.h":
    """
    #if PY_VERSION_HEX < 0x030F0000 && !defined(PYPY_VERSION) && !defined(GRAALVM_PYTHON)
    #define SXML_KNOWS_STR 1
    /* A str that has cached its hash or an encoding would go stale if it grew. Interning hashes it. */
    static int sxml_has_cache(PyObject *text) {
    #if PY_VERSION_HEX < 0x030C0000
        /* In 3.11, a str as wide as wchar_t is its own wide form, with a second length. */
        if (((PyASCIIObject *)text)->wstr && ((PyASCIIObject *)text)->wstr != PyUnicode_DATA(text)) return 1;
    #endif
        return ((PyASCIIObject *)text)->hash != -1
            || (!PyUnicode_IS_ASCII(text) && ((PyCompactUnicodeObject *)text)->utf8);
    }
    static void sxml_set_length(PyObject *text, Py_ssize_t length) {
        ((PyASCIIObject *)text)->length = length;
    #if PY_VERSION_HEX < 0x030C0000
        if (((PyASCIIObject *)text)->wstr) ((PyCompactUnicodeObject *)text)->wstr_length = length;
    #endif
    }
    #else
    #define SXML_KNOWS_STR 0
    #define sxml_has_cache(text) 1
    #define sxml_set_length(text, length)
    #endif
    """
    bint KNOWS_STR "SXML_KNOWS_STR"
    bint has_cache "sxml_has_cache"(PyObject *text)
    void set_length "sxml_set_length"(PyObject *text, Py_ssize_t length)
    Py_ssize_t Py_REFCNT(PyObject *value)
    object PyUnicode_New(Py_ssize_t length, Py_UCS4 max_char)
    Py_UCS4 PyUnicode_MAX_CHAR_VALUE(object text)

cdef enum:
    SMALLEST_BUFFER = 64
    LARGEST_KEPT_BUFFER = 1024

cdef bint grows_in_place = KNOWS_STR


def act_as_python(*, bint untested):
    """Lets a test take the copying path. Call it before any parser exists."""
    global grows_in_place
    grows_in_place = KNOWS_STR and not untested


cdef inline bint is_private(PyObject *text) noexcept:
    return is_unshared(text) and not has_cache(text)


cdef inline void copy_chars(
    object target, Py_ssize_t at, const Chars *source, Py_ssize_t start, Py_ssize_t end
) noexcept:
    cdef int kind = PyUnicode_KIND(target)
    cdef char *data = <char *>PyUnicode_DATA(target)
    cdef Py_ssize_t index
    if kind == source.kind:
        memcpy(data + at * kind, <const char *>source.data + start * kind, (end - start) * kind)
    else:
        for index in range(end - start):
            PyUnicode_WRITE(kind, data, at + index, char_at(source, start + index))


@cython.final
@cython.no_gc
cdef class GrowingText:
    cdef void clear(self) noexcept:
        self.length = 0
        self.spare = None
        if self.capacity and not (
            self.max_char == 0x7F
            and self.capacity <= LARGEST_KEPT_BUFFER
            and is_private(<PyObject *>self.buffer)
        ):
            self.buffer = None
            self.capacity = self.max_char = 0

    cdef int extend(self, const Chars *source, Py_ssize_t start, Py_ssize_t end, Py_UCS4 bits) except -1:
        cdef Py_ssize_t length = self.length + end - start
        if end > start:
            if length > self.capacity or (bits > self.max_char and self.max_char <= 0xFFFF):
                self._move(length, bits)
            copy_chars(self.buffer, self.length, source, start, end)
            self.length = length
        return 0

    cdef object lend(self):
        if self.length == 0:
            return ""
        if not grows_in_place:
            return self.copy()
        set_length(<PyObject *>self.buffer, self.length)
        PyUnicode_WRITE(PyUnicode_KIND(self.buffer), PyUnicode_DATA(self.buffer), self.length, 0)
        return self.buffer

    cdef int reclaim(self, Py_ssize_t loans) except -1:
        if self.length == 0 or not grows_in_place:
            return 0
        # Without a GIL, another thread may pick the lent text up at any moment, so only the spare is safe.
        if not FREE_THREADED and Py_REFCNT(<PyObject *>self.buffer) == 1 + loans:
            if not has_cache(<PyObject *>self.buffer):
                return 0
        cdef Chars text = self.chars()
        cdef Py_ssize_t known, capacity = self.capacity
        lent = self.buffer
        if (
            self.spare is not None
            and self.spare_capacity >= self.length
            and PyUnicode_MAX_CHAR_VALUE(self.spare) == self.max_char
            and is_private(<PyObject *>self.spare)
        ):
            known = PyUnicode_GET_LENGTH(self.spare)
            copy_chars(self.spare, known, &text, known, self.length)
            self.buffer, self.capacity = self.spare, self.spare_capacity
        else:
            self._move(self.length, 0)
        self.spare, self.spare_capacity = lent, capacity
        return 0

    cdef object copy(self):
        if self.length == 0:
            return ""
        cdef Chars text = self.chars()
        exact = PyUnicode_New(self.length, self.max_char)
        copy_chars(exact, 0, &text, 0, self.length)
        return exact

    cdef Chars chars(self) noexcept:
        if self.length == 0:
            return Chars(NULL, 0, 1)
        return Chars(PyUnicode_DATA(self.buffer), self.length, PyUnicode_KIND(self.buffer))

    cdef int _move(self, Py_ssize_t length, Py_UCS4 bits) except -1:
        """Move to a new buffer with room to spare, wide enough for `bits`."""
        cdef Py_ssize_t capacity = length + length // 2 + SMALLEST_BUFFER
        cdef Chars text = self.chars()
        buffer = PyUnicode_New(capacity, min(max(<unsigned int>bits, <unsigned int>self.max_char), 0x10FFFFU))
        if self.length:
            copy_chars(buffer, 0, &text, 0, self.length)
        self.buffer, self.capacity, self.max_char = buffer, capacity, PyUnicode_MAX_CHAR_VALUE(buffer)
        return 0
