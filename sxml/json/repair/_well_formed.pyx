# cython: autotestdict=False, binding=False
"""The fast way: msgspec, after quick looks for what it would get wrong. The loops are made to vectorise."""

from libc.string cimport memchr

from sxml.base._text cimport Chars, char_at, chars_of
from sxml.json._backslashes cimport may_start_word
from sxml.json._machine cimport DEFAULT_MAX_DEPTH, DEFAULT_MAX_DIGITS, Machine
from sxml.json._scalars cimport Unit, uint8_t, uint16_t, uint32_t

from sxml.errors import LimitError, ParseError
from sxml.json._parser import MAX_SIZE

cdef extern from *:
    r"""
    /* Counts the opening brackets of a block, and tells whether it has an escape that `may_start_word`
       could take: not \u, not \", and no line break after a word. */
    #define SXML_COUNT_OPENERS(name) \
    static uint8_t name(const uint8_t *data, Py_ssize_t index, Py_ssize_t end, uint8_t *has_escape) { \
        uint8_t count = 0, escapes = 0; \
        for (; index < end; index++) { \
            uint8_t before = data[index - 1], letter = data[index + 1]; \
            count += (uint8_t)(data[index] | 0x20) == '{'; \
            escapes |= (data[index] == 0x5C ? 0xFF : 0) & ((uint8_t)(letter - 'b') <= 't' - 'b' ? 0xFF : 0) \
                & ((letter != 'n' ? 0xFF : 0) | (before <= '$' ? 0xFF : 0) | (before == ':' ? 0xFF : 0)); \
        } \
        *has_escape = escapes; \
        return count; \
    }
    SXML_COUNT_OPENERS(sxml_count_openers_narrow)
    #if defined(__GNUC__) && defined(__x86_64__) && !defined(_MSC_VER)
    __attribute__((target("avx2"))) SXML_COUNT_OPENERS(sxml_count_openers_wide)
    #define sxml_count_openers \
        (__builtin_cpu_supports("avx2") ? sxml_count_openers_wide : sxml_count_openers_narrow)
    #else
    #define sxml_count_openers sxml_count_openers_narrow
    #endif
    """
    uint8_t count_openers "sxml_count_openers"(const uint8_t *, Py_ssize_t, Py_ssize_t, uint8_t *) noexcept

cdef enum:
    BLOCK = 224  # whole vectors, and a count of so many fits a byte
    DIGIT_RUN = 1000  # a number past the limit has three parts, so one of them is longer than this
    LONG_TEXT = 1000

cdef Py_ssize_t max_size = MAX_SIZE
cdef list decoder = []  # msgspec's function, and its errors


def read_well_formed(str text not None, default, /):
    """The value, or `default` if the text is not RFC 8259 or has literal backslashes."""
    cdef Chars chars = chars_of(text)
    cdef Machine machine
    if chars.length > max_size:
        raise LimitError(f"the input runs past max_size={max_size}", "max_size", max_size)
    if not needs_own_parser(text, &chars):
        decode, errors = decoder or load_decoder()
        try:
            return decode(text)
        except errors:
            pass  # it also refuses lone surrogates and huge numbers
    machine = Machine.__new__(Machine)
    machine.strict = True
    try:
        machine.feed_all(text, 0, chars.length)
        value = machine.finish()
    except ParseError:
        return default
    return default if machine.has_literal_backslash or char_at(&chars, 0) == 0xFEFF else value


def may_repeat_key(str text not None, value, /):
    """False if the well-formed text has no more keys than its value."""
    cdef Chars chars = chars_of(text)
    cdef Py_ssize_t written
    if type(value) is not dict and type(value) is not list:
        return False
    if chars.kind == 1:
        written = count_key_ends(<const uint8_t *>chars.data, chars.length)
    elif chars.kind == 2:
        written = count_key_ends(<const uint16_t *>chars.data, chars.length)
    else:
        written = count_key_ends(<const uint32_t *>chars.data, chars.length)
    return written > 1 and written > count_keys(value)


cdef list load_decoder():
    import msgspec

    # Before msgspec 0.21, DecodeError is no ValueError.
    decoder[:] = msgspec.json.Decoder().decode, (msgspec.DecodeError, ValueError, RecursionError)
    return decoder


cdef bint needs_own_parser(str text, const Chars *chars) except -1:
    """Whether the text may be past a limit, as the library recurses, or may have literal backslashes."""
    if chars.kind > 1:
        return chars.length > DEFAULT_MAX_DEPTH or has_word_escape(chars, 1, chars.length - 2)
    if chars.length > LONG_TEXT and not text.isascii():  # the library would spend its time on UTF-8
        return True
    return has_depth_or_word(chars) or (chars.length > DEFAULT_MAX_DIGITS and has_digit_run(chars))


cdef bint has_depth_or_word(const Chars *chars) noexcept:
    cdef const uint8_t *data = <const uint8_t *>chars.data
    cdef Py_ssize_t block, end, last = chars.length - 2, openers = 3  # the loop leaves three out
    cdef uint8_t has_escape
    for block in range(1, last, BLOCK):
        end = min(block + BLOCK, last)
        openers += count_openers(data, block, end, &has_escape)
        if openers > DEFAULT_MAX_DEPTH or (has_escape and has_word_escape(chars, block, end)):
            return True
    return False


cdef bint has_word_escape(const Chars *chars, Py_ssize_t start, Py_ssize_t end) noexcept:
    cdef Py_ssize_t index
    cdef const uint8_t *found
    while start < end:
        index = start
        if chars.kind == 1:
            found = <const uint8_t *>memchr(<const uint8_t *>chars.data + start, c"\\", end - start)
            if found == NULL:
                break
            index = found - <const uint8_t *>chars.data
        if char_at(chars, index) == "\\":
            if may_start_word(chars, index, char_at(chars, index + 1), char_at(chars, index + 2)):
                return True
        start = index + 1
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
    cdef uint8_t count, is_unescaped
    for block in range(3, length, BLOCK):
        count = 0
        for index in range(block, min(block + BLOCK, length)):
            is_unescaped = <uint8_t>(data[index - 2] != 0x5C) | <uint8_t>(data[index - 3] == 0x5C)
            count += <uint8_t>(data[index] == 0x3A) & <uint8_t>(data[index - 1] <= 0x22) & is_unescaped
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
