# The tokens of sloppy JSON.

from sxml.base._text cimport Chars, char_at
from sxml.json._scalars cimport at

cdef enum TokenKind:
    END  # of the text
    FENCE
    MARK  # a bracket, comma or colon
    STRING
    WORD  # anything else: a number, a literal or bare text


cdef struct Token:
    TokenKind kind
    Py_UCS4 first
    Py_ssize_t start
    Py_ssize_t end
    # For a string:
    int quotes  # 1, or 3
    bint is_open  # the text ends in it
    bint has_backslash
    bint has_inner_quote  # an unescaped quote was taken for content
    bint has_member  # that quote looks like the end of a key or an item


cdef inline bint is_blank(Py_UCS4 char) noexcept:
    # White space, and the invisible characters that models write in its place.
    if char < 0x80:
        return char == " " or "\t" <= char <= "\r"
    return char.isspace() or 0x200B <= char <= 0x200F or char == 0x2060 or char == 0xFEFF


cdef inline bint is_letter(Py_UCS4 char) noexcept:
    if char < 0x80:
        return "a" <= char <= "z" or "A" <= char <= "Z" or char == "_"
    return char.isalpha()


cdef inline bint is_word(Py_UCS4 char) noexcept:
    return is_letter(char) or "0" <= char <= "9"


cdef inline bint is_quote(Py_UCS4 char) noexcept:
    return char in "\"'“”‘"


cdef inline bint is_fence(const Chars *chars, Py_ssize_t index) noexcept:
    cdef Py_UCS4 char = at(chars, index)
    return char in "`~" and at(chars, index + 1) == char and at(chars, index + 2) == char


cdef inline bint is_quoted(const Chars *chars, Py_ssize_t start, Py_ssize_t end) noexcept:
    return is_quote(at(chars, start - 1)) and is_quote(at(chars, end))


cdef inline Py_ssize_t skip_blanks(const Chars *chars, Py_ssize_t index) noexcept:
    while is_blank(at(chars, index)):
        index += 1
    return index


cdef Py_ssize_t skip_filler(const Chars *chars, Py_ssize_t index) noexcept  # blanks and comments
cdef void read_token(const Chars *chars, Py_ssize_t index, Token *token) noexcept
