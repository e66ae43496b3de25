# JSON strings are read and written a group of characters at a time. A loop of fixed length sets a byte
# to 1 for each character that needs care, which compilers turn into vector instructions.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

cdef extern from "Python.h":
    enum: PY_LITTLE_ENDIAN

cdef enum:
    GROUP = 16


cdef inline bint none_flagged(const uint8_t *flags) noexcept nogil:
    cdef uint64_t[2] words
    memcpy(words, flags, GROUP)
    return not words[0] | words[1]


cdef inline Py_ssize_t first_flagged(const uint8_t *flags) noexcept nogil:
    cdef uint64_t[2] words
    cdef Py_ssize_t index = 0
    if not PY_LITTLE_ENDIAN:
        while not flags[index]:
            index += 1
        return index
    memcpy(words, flags, GROUP)
    return lowest_byte(words[0]) + (words[0] == 0) * (8 + lowest_byte(words[1]))


cdef inline Py_ssize_t lowest_byte(uint64_t word) noexcept nogil:
    # The lowest 1 shifts the constant so that its place lands in the top byte.
    return <Py_ssize_t> (((word & (0 - word)) * <uint64_t> 0x0001020304050607ULL) >> 56)
