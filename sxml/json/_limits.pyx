# cython: autotestdict=False
"""Keeps from a library's decoder what only our own parser may judge. The library's recurses."""

from sxml._text cimport Chars, char_at, chars_of
from sxml.json._machine cimport DEFAULT_MAX_DEPTH, DEFAULT_MAX_DIGITS

cdef enum:
    DIGIT_RUN = 1000  # a number past the limit has three parts, so one of them is longer than this


def may_pass_limits(str text not None, /):
    """False if `text` is surely within the default depth and length of numbers."""
    cdef Chars chars = chars_of(text)
    if chars.length <= DEFAULT_MAX_DEPTH:
        return False
    if chars.kind > 1 or count_openers(<const unsigned char *>chars.data, chars.length) > DEFAULT_MAX_DEPTH:
        return True
    return chars.length > DEFAULT_MAX_DIGITS and has_digit_run(&chars)


cdef Py_ssize_t count_openers(const unsigned char *data, Py_ssize_t length) noexcept:
    cdef Py_ssize_t block, index, total = 0
    cdef unsigned char count  # so narrow that the compiler counts many bytes in one step
    for block in range(0, length, 240):
        count = 0
        for index in range(block, min(block + 240, length)):
            count += <unsigned char>(data[index] | 0x20) == c"{"  # or "["
        total += count
    return total


cdef bint has_digit_run(const Chars *chars) noexcept:
    cdef Py_ssize_t block, index, size = DIGIT_RUN // 2  # such a run covers a whole block
    for block in range(chars.length // size):
        for index in range(block * size, (block + 1) * size):
            if not "0" <= char_at(chars, index) <= "9":
                break
        else:
            return True
    return False
