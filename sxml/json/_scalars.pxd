# The grammar of strings and numbers, as inline functions over a span of characters.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from sxml._text cimport Chars, PyUnicode_FromKindAndData, char_at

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
    cdef uint32_t unit, seen = 0
    cdef uint64_t word, borrows, ones = 0x0101010101010101ULL, high = 0x8080808080808080ULL
    if Unit is uint8_t:
        while index + 8 <= end:  # eight at a time: a subtraction borrows only where a byte is special
            memcpy(&word, data + index, 8)
            borrows = ((word ^ ones * 0x22) - ones) | ((word ^ ones * 0x5C) - ones) | (word - ones * 0x20)
            if borrows & ~word & high:
                break
            if word & high:
                seen = 0x80
            index += 8
    while index < end:
        unit = data[index]
        if unit == 0x22 or unit == 0x5C or unit < 0x20:
            break
        seen |= unit
        index += 1
    bits[0] = seen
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


cdef inline str slice_of(const Chars *chars, Py_ssize_t start, Py_ssize_t end):
    return PyUnicode_FromKindAndData(chars.kind, <const char *>chars.data + start * chars.kind, end - start)


cdef inline int hex_value(Py_UCS4 char) noexcept nogil:
    if "0" <= char <= "9":
        return <int>char - 0x30
    if "a" <= char <= "f" or "A" <= char <= "F":
        return (<int>char | 0x20) - 0x57
    return -1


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
    if state == IN_EXPONENT or (state == IN_FRACTION and length > 16):
        return float(slice_of(chars, start, end))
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
