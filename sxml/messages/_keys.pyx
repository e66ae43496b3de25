"""Find a key that one JSON object has twice. Decoders keep the last value, and say nothing."""

from sxml._text cimport Chars, char_at, chars_of

from json import loads


def repeated_key(str text not None):
    """The first such key, or None. The text has already been read as JSON, perhaps as sloppy JSON."""
    cdef Chars chars = chars_of(text)
    cdef Py_ssize_t at = 0, start = 0, end = 0  # of the last string or bare word
    cdef Py_UCS4 char, following
    cdef list outer = []
    cdef set keys = None
    cdef bint may_be_key = False, at_member = False
    while at < chars.length:
        char = char_at(&chars, at)
        at += 1
        following = char_at(&chars, at) if at < chars.length else 0
        if char in "\"'" and (keys is not None or char == '"'):
            start = at
            while at < chars.length and (following := char_at(&chars, at)) != char:
                at += 2 if following == "\\" else 1
            end, at, may_be_key, at_member = at, at + 1, True, False
        elif char == "/" and following in "/*":
            at = text.find("\n" if following == "/" else "*/", at + 1)
            if at < 0:
                break
            at += 1 if following == "/" else 2
        elif char == ":" and may_be_key and keys is not None:
            key = unescaped(text[start:end])
            if key in keys:
                return key
            keys.add(key)
            may_be_key = at_member = False
        elif char.isalnum() or char == "_":
            start = at - 1
            while at < chars.length and ((following := char_at(&chars, at)).isalnum() or following in "_-."):
                at += 1
            end, may_be_key, at_member = at, at_member, False
        elif not char.isspace():
            may_be_key, at_member = False, char in "{,"
            if char == "{":
                outer.append(keys)
                keys = set()
            elif char == "}" and outer:
                keys = outer.pop()
    return None


cdef str unescaped(str key):
    try:
        return loads(f'"{key}"') if "\\" in key else key
    except ValueError:
        return key
