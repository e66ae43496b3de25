"""Writing JSON text, with no copy for the many tokens that need no change."""

cimport cython

from sxml.base._text cimport Chars, char_at, chars_of, is_space

from json.encoder import encode_basestring as _encode

cdef object encode = _encode

cdef enum:
    # In place of a length.
    UNFINISHED = 0
    CROOKED = -1

cdef enum:
    LONGEST_INDENT = 128  # how far past a comma to look


@cython.final
@cython.no_gc
cdef class StrictJsonWriter:
    """Makes RFC 8259 of what the JSON machine tolerates, since a gateway's clients parse the deltas.

    That is control characters and unknown escapes in strings, and trailing commas.
    """

    cdef str push(self, str text):
        if self.held is not None:
            text, self.held = self.held + text, None
        cdef Chars chars = chars_of(text)
        cdef Py_ssize_t index = 0, start = 0, length
        cdef Py_UCS4 point
        cdef list pieces = None
        while index < chars.length:
            point, length = char_at(&chars, index), 1
            if point == '"':
                self.in_string = not self.in_string
            elif not self.in_string:
                if point == ",":
                    length = _comma_length(&chars, index)
                elif point in "tfn" and chars.length - index < (5 if point == "f" else 4):
                    length = UNFINISHED  # it may turn out to be a bare word, for repair to quote
            elif point == "\\" or point < " ":
                length = _escape_length(&chars, index) if point == "\\" else CROOKED
            if length == UNFINISHED:
                self.held = text[index:]
                break
            if length == CROOKED:
                pieces, self.changed, length = pieces or [], True, 1
                self.saw_unknown_escape = self.saw_unknown_escape or point == "\\"
                pieces += (text[start:index], "" if point == "," else escaped(point))
                start = index + 1
            index += length
        return text[:index] if pieces is None else "".join(pieces) + text[start:index]

    cdef str take_held(self):
        held, self.held = self.held, None
        return held or ""


cdef Py_ssize_t _escape_length(const Chars *chars, Py_ssize_t start) noexcept:
    cdef Py_ssize_t index
    if start + 1 == chars.length:
        return UNFINISHED
    if char_at(chars, start + 1) != "u":
        return 2 if char_at(chars, start + 1) in '"\\/bfnrt' else CROOKED
    for index in range(start + 2, start + 6):
        if index == chars.length:
            return UNFINISHED
        if char_at(chars, index) not in "0123456789abcdefABCDEF":
            return CROOKED
    return 6


cdef Py_ssize_t _comma_length(const Chars *chars, Py_ssize_t start) noexcept:
    cdef Py_ssize_t index
    for index in range(start + 1, start + LONGEST_INDENT):
        if index == chars.length:
            return UNFINISHED
        if not is_space(char_at(chars, index)):
            return CROOKED if char_at(chars, index) in "}]" else 1
    return 1


cdef str escaped(str text):
    cdef Chars chars = chars_of(text)
    cdef Py_ssize_t index
    cdef Py_UCS4 point
    for index in range(chars.length):
        point = char_at(&chars, index)
        if point < " " or point == '"' or point == "\\":
            if chars.length == 1 and point == "\n":
                return "\\n"
            text = quoted(text)
            return text[1:len(text) - 1]
    return text


cdef bint is_whole_number(str text) noexcept:
    """Whether it is only digits, and JSON as it stands: the commonest value that is not a string."""
    cdef Chars chars = chars_of(text)
    cdef Py_ssize_t index
    for index in range(chars.length):
        if not "0" <= char_at(&chars, index) <= "9":
            return False
    return chars.length == 1 or (chars.length > 1 and char_at(&chars, 0) != "0")


cdef str quoted(str text):
    return <str>encode(text)
