# Whether the single backslashes of a string are escapes, or belong to a Windows path or to LaTeX.

from libc.stdint cimport uint32_t


cdef inline bint may_start_word(uint32_t before, uint32_t escape, uint32_t after) noexcept nogil:
    # Whether a valid escape could be the start of a name, as in `\frac` or `C:\new`. A string that has neither
    # such an escape nor an unknown one means what it says. Most line breaks fail the test, which keeps it cheap.
    return 0x61 <= after <= 0x7A and (
        escape in b"bfrt" or (escape == c"n" and before in b" :$")
    )


# The value of `text[start:end]`, a string as written without its quotes. None if it has two readings.
cdef object string_value(str text, Py_ssize_t start, Py_ssize_t end, bint is_python, bint *is_mended)
