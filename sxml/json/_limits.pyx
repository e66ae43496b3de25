# cython: autotestdict=False
"""Holds what a library has decoded to the limits of our own parser."""

from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject

from sxml._text cimport Chars, char_at, chars_of
from sxml.json._machine cimport DEFAULT_MAX_DEPTH, DEFAULT_MAX_DIGITS

cdef enum:
    DIGIT_RUN = 1000  # a number past the limit has three parts, so one of them is longer than this


def may_pass_limits(str text not None, value, /):
    """False if `text`, which decodes to `value`, is surely within the default depth and length of numbers."""
    cdef Chars chars = chars_of(text)
    if chars.length > DEFAULT_MAX_DIGITS and has_digit_run(&chars):
        return True
    return chars.length > 2 * DEFAULT_MAX_DEPTH and is_deeper(value, DEFAULT_MAX_DEPTH)


cdef bint has_digit_run(const Chars *chars) noexcept:
    cdef Py_ssize_t block, index, size = DIGIT_RUN // 2  # such a run covers a whole block
    for block in range(chars.length // size):
        for index in range(block * size, (block + 1) * size):
            if not "0" <= char_at(chars, index) <= "9":
                break
        else:
            return True
    return False


cdef bint is_deeper(object value, int room) except -1:
    cdef Py_ssize_t position = 0
    cdef PyObject *member
    if type(value) is dict:
        while room and PyDict_Next(value, &position, NULL, &member):
            if is_container(<object>member) and is_deeper(<object>member, room - 1):
                return True
    elif type(value) is list and room:
        for item in <list>value:
            if is_container(item) and is_deeper(item, room - 1):
                return True
    return room == 0


cdef inline bint is_container(object value) noexcept:
    return type(value) is dict or type(value) is list
