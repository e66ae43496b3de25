# The grammar of strings and numbers, as inline functions over a span of characters.

from libc.stdint cimport UINT32_MAX, UINT64_MAX, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from sxml.base._text cimport Chars, PyUnicode_FromKindAndData, char_at

cdef extern from "Python.h":
    bint PY_LITTLE_ENDIAN
    double PyOS_string_to_double(const char *text, char **end, void *overflow_error) except? -1

ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t

cdef enum NumberState:
    # What was read last. From AFTER_ZERO on, the number may end here.
    NOT_A_NUMBER
    NUMBER_START
    AFTER_MINUS
    AFTER_POINT
    AFTER_E
    AFTER_E_SIGN
    AFTER_ZERO
    IN_INTEGER
    IN_FRACTION
    IN_EXPONENT


cdef inline Py_ssize_t _scan_units(
    const Unit *data, Py_ssize_t index, Py_ssize_t end, uint32_t *bits
) noexcept nogil:
    cdef uint32_t unit
    cdef Py_ssize_t per_word = 8 // sizeof(Unit)
    cdef uint64_t word, borrows, seen = 0
    cdef uint64_t ones = UINT64_MAX // <Unit>UINT32_MAX, high = ones << (8 * sizeof(Unit) - 1)
    while index + per_word <= end:  # a word at a time: a subtraction borrows only where a unit is special
        memcpy(&word, data + index, 8)
        borrows = ((word ^ ones * 0x22) - ones) | ((word ^ ones * 0x5C) - ones) | (word - ones * 0x20)
        if borrows & ~word & high:
            break
        seen |= word
        index += per_word
    while index < end:
        unit = data[index]
        if unit == 0x22 or unit == 0x5C or unit < 0x20:
            break
        seen |= unit
        index += 1
    seen |= seen >> 32
    if sizeof(Unit) <= 2:
        seen |= seen >> 16
    if sizeof(Unit) == 1:
        seen |= seen >> 8
    bits[0] = <Unit>seen
    return index


cdef inline Py_ssize_t scan_plain(
    const Chars *chars, Py_ssize_t index, Py_ssize_t end, uint32_t *bits
) noexcept nogil:
    # Find the next quote, backslash or control character. `bits` tells how wide the characters before it are.
    if chars.kind == 1:
        return _scan_units(<const uint8_t *>chars.data, index, end, bits)
    if chars.kind == 2:
        return _scan_units(<const uint16_t *>chars.data, index, end, bits)
    return _scan_units(<const uint32_t *>chars.data, index, end, bits)


cdef inline Py_ssize_t count_plain_ascii(const uint8_t *data) noexcept nogil:
    # How many of eight bytes come before the first that is not ASCII, or that `scan_plain` stops at.
    cdef uint64_t word, stops, ones = UINT64_MAX // 0xFF
    if not PY_LITTLE_ENDIAN:
        return 0
    memcpy(&word, data, 8)
    stops = ((word ^ ones * 0x22) - ones) | ((word ^ ones * 0x5C) - ones) | (word - ones * 0x20) | word
    stops &= ones << 7
    if not stops:
        return 8
    return <Py_ssize_t>((((stops & (~stops + 1)) >> 7) * 0x0001020304050607ULL) >> 56)  # the first stop


cdef inline Py_UCS4 at(const Chars *chars, Py_ssize_t index) noexcept nogil:
    # The character there, or 0 outside the text.
    return char_at(chars, index) if 0 <= index < chars.length else 0


cdef inline str slice_of(const Chars *chars, Py_ssize_t start, Py_ssize_t end):
    return PyUnicode_FromKindAndData(chars.kind, <const char *>chars.data + start * chars.kind, end - start)


cdef inline int hex_value(Py_UCS4 char) noexcept nogil:
    cdef uint32_t code = <uint32_t>char
    cdef bint is_hex = (code - 0x30U < 10U) | ((code | 0x20U) - 0x61U < 6U)  # one branch, not two
    return <int>((code & 0xF) + 9 * (code >> 6)) if is_hex else -1


cdef inline int code_unit_at(const Chars *chars, Py_ssize_t index) noexcept nogil:
    # The value of four hexadecimal digits, or -1.
    cdef int position, digit, code = 0
    for position in range(4):
        digit = hex_value(char_at(chars, index + position))
        if digit < 0:
            return -1
        code = code * 16 + digit
    return code


cdef inline Py_UCS4 short_escape(Py_UCS4 char) noexcept nogil:
    # What a backslash and `char` stand for, or 0.
    if char == "n":
        return "\n"
    if char in '"\\/':
        return char
    if char == "t":
        return "\t"
    if char == "r":
        return "\r"
    if char == "b":
        return "\b"
    if char == "f":
        return "\f"
    return 0


cdef inline int escaped_unit(const Chars *chars, Py_ssize_t index, Py_ssize_t end) noexcept:
    if end - index >= 6 and char_at(chars, index) == "\\" and char_at(chars, index + 1) == "u":
        return code_unit_at(chars, index + 2)
    return -1


cdef inline int surrogate_pair(int high, int low) noexcept:
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00)


cdef inline Py_UCS4 escape_letter(Py_UCS4 char) noexcept:
    # What follows the backslash in the short escape for `char`, or 0.
    if char in '"\\':
        return char
    return <Py_UCS4>(<const char *>b"btn\0fr")[<int>char - 8] if "\b" <= char <= "\r" else 0


cdef inline NumberState number_step(NumberState state, Py_UCS4 char) noexcept nogil:
    if "0" <= char <= "9":
        if state >= IN_INTEGER:
            return state
        if state == NUMBER_START or state == AFTER_MINUS:
            return AFTER_ZERO if char == "0" else IN_INTEGER
        if state == AFTER_POINT:
            return IN_FRACTION
        return NOT_A_NUMBER if state == AFTER_ZERO else IN_EXPONENT
    if char == "." and (state == AFTER_ZERO or state == IN_INTEGER):
        return AFTER_POINT
    if char in "eE" and AFTER_ZERO <= state <= IN_FRACTION:
        return AFTER_E
    if char in "+-" and state == AFTER_E:
        return AFTER_E_SIGN
    if char == "-" and state == NUMBER_START:
        return AFTER_MINUS
    return NOT_A_NUMBER


cdef inline object number_of(const Chars *chars, Py_ssize_t start, Py_ssize_t end, NumberState state):
    # The value of a well-formed number that ended in `state`.
    cdef bint negative = char_at(chars, start) == "-"
    cdef Py_ssize_t index, length = end - start - negative
    cdef int64_t digits = 0, scale = 0
    cdef Py_UCS4 char
    cdef char[40] ascii
    if state == IN_EXPONENT or (state == IN_FRACTION and length > 16):
        if length > 38:
            return float(slice_of(chars, start, end))
        for index in range(start, end):
            ascii[index - start] = <unsigned char>char_at(chars, index)
        ascii[end - start] = 0
        return PyOS_string_to_double(ascii, NULL, NULL)
    if length > 18:
        return int(slice_of(chars, start, end))
    for index in range(start + negative, end):
        char = char_at(chars, index)
        if char == ".":
            scale = 1
        else:
            digits = digits * 10 + (<int>char - 0x30)
            scale *= 10
    if state != IN_FRACTION:
        return -digits if negative else digits
    # Up to 15 digits, both sides are exact doubles, so their quotient is correctly rounded.
    return -(<double>digits / <double>scale) if negative else <double>digits / <double>scale
