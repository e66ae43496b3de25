"""JSON escaping, with no copy for the many tokens that need none."""

from sxml._text cimport Chars, char_at, chars_of

from json.encoder import encode_basestring as _encode

cdef object encode = _encode


cdef str escaped(str text):
    cdef Chars chars = chars_of(text)
    cdef Py_ssize_t index
    cdef Py_UCS4 point
    for index in range(chars.length):
        point = char_at(&chars, index)
        if point < " " or point == '"' or point == "\\":
            text = quoted(text)
            return text[1:len(text) - 1]
    return text


cdef str quoted(str text):
    return <str>encode(text)
