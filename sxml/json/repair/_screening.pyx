# cython: autotestdict=False
"""Quick looks at a text, for what a library's decoder would get wrong. Each loop is made to be vectorised."""

from sxml._text cimport Chars, char_at, chars_of
from sxml.json._backslashes cimport may_start_word
from sxml.json._machine cimport DEFAULT_MAX_DEPTH, DEFAULT_MAX_DIGITS, Machine
from sxml.json._scalars cimport Unit, uint8_t, uint16_t, uint32_t

from sxml.errors import ParseError

cdef enum:
    BLOCK = 240  # a count of so many fits a byte
    DIGIT_RUN = 1000  # a number past the limit has three parts, so one of them is longer than this
    LONG_TEXT = 1000


def needs_own_parser(str text not None, /):
    """Whether the text may be past a limit, as the library recurses, or may have literal backslashes."""
    cdef Chars chars = chars_of(text)
    if chars.kind > 1:
        return chars.length > DEFAULT_MAX_DEPTH or has_word_escape(&chars, 0, chars.length)
    if chars.length > LONG_TEXT and not text.isascii():  # the library would spend its time on UTF-8
        return True
    return has_depth_or_word(&chars) or (chars.length > DEFAULT_MAX_DIGITS and has_digit_run(&chars))


def read_well_formed(str text not None, default, /):
    """The value by our own parser, or `default` if the text is not RFC 8259 or has literal backslashes."""
    cdef Machine machine = Machine.__new__(Machine)
    machine.strict = True
    try:
        machine.feed_all(text, 0, len(text))
        value = machine.finish()
    except ParseError:
        machine.restart()  # its error holds the value so far, in a cycle
        return default
    return default if machine.has_literal_backslash or text.startswith("\ufeff") else value


def may_repeat_key(str text not None, value, /):
    """False if the well-formed text has no more keys than its value."""
    cdef Chars chars = chars_of(text)
    cdef Py_ssize_t written
    if chars.kind == 1:
        written = count_key_ends(<const uint8_t *>chars.data, chars.length)
    elif chars.kind == 2:
        written = count_key_ends(<const uint16_t *>chars.data, chars.length)
    else:
        written = count_key_ends(<const uint32_t *>chars.data, chars.length)
    return written > 1 and written > count_keys(value)


cdef bint has_depth_or_word(const Chars *chars) noexcept:
    cdef const uint8_t *data = <const uint8_t *>chars.data
    cdef Py_ssize_t block, index, end, openers = 0, last = chars.length - 2
    cdef uint8_t count, hits, letter
    for block in range(1, last, BLOCK):
        count, hits, end = 0, 0, min(block + BLOCK, last)
        for index in range(block, end):
            count += <uint8_t>(data[index] | 0x20) == c"{"  # or "["
            hits |= data[index] == c"\\"
        openers += count
        if hits:
            hits = 0
            for index in range(block, end):
                letter = data[index + 1]
                hits |= (data[index] == c"\\") & (<uint8_t>(letter - c"b") <= c"t" - c"b") & (
                    <uint8_t>(data[index + 2] - c"a") < 26
                ) & ((letter != c"n") | (data[index - 1] == c" ") | (data[index - 1] == c":") | (data[index - 1] == c"$"))
        if openers > DEFAULT_MAX_DEPTH - 3 or (hits and has_word_escape(chars, block, end + 2)):
            return True
    return False


cdef bint has_word_escape(const Chars *chars, Py_ssize_t start, Py_ssize_t end) noexcept:
    cdef Py_ssize_t index
    for index in range(max(start, 1), end - 2):
        if char_at(chars, index) == "\\":
            if may_start_word(char_at(chars, index - 1), char_at(chars, index + 1), char_at(chars, index + 2)):
                return True
    return False


cdef bint has_digit_run(const Chars *chars) noexcept:
    cdef Py_ssize_t block, index, size = DIGIT_RUN // 2  # such a run covers a whole block
    for block in range(chars.length // size):
        for index in range(block * size, (block + 1) * size):
            if not "0" <= char_at(chars, index) <= "9":
                break
        else:
            return True
    return False


cdef Py_ssize_t count_key_ends(const Unit *data, Py_ssize_t length) noexcept:
    """Colons after white space or after a quote that may be unescaped: at least one for each key."""
    cdef Py_ssize_t block, index, total = 0
    cdef uint8_t count
    for block in range(3, length, BLOCK):
        count = 0
        for index in range(block, min(block + BLOCK, length)):
            count += (data[index] == 0x3A) & (data[index - 1] <= 0x22) & (
                (data[index - 2] != 0x5C) | (data[index - 3] == 0x5C)
            )
        total += count
    return total


cdef Py_ssize_t count_keys(object value) except -1:
    cdef Py_ssize_t total = 0
    if type(value) is dict:
        total = len(<dict>value)
        for item in (<dict>value).values():
            total += count_keys(item)
    elif type(value) is list:
        for item in <list>value:
            total += count_keys(item)
    return total
