"""Streaming `trim` and `unescape`. Trimming comes first, so that an escaped line break survives it."""

cimport cython

from sxml.base._text cimport Chars, PyUnicode_Substring, char_at, chars_of

cdef extern from "Python.h":
    bint Py_UNICODE_ISSPACE(Py_UCS4 point)

cdef enum:
    LONGEST_ENTITY = 16

cdef dict NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


cdef TextFilter new_filter(Trim trim, bint unescape):
    cdef TextFilter made = TextFilter.__new__(TextFilter)
    made.trim, made.unescape, made.blank, made.entity = trim, unescape, Rope.__new__(Rope), ""
    return made


cpdef str unescape(str text):
    """Unescape a whole text, such as an attribute's value."""
    cdef TextFilter whole = new_filter(NO_TRIM, True)
    return whole.push(text or "") + whole.finish()


@cython.final
@cython.no_gc
cdef class TextFilter:
    cdef str push(self, str text):
        """Take the next piece, and return the output that can no longer change."""
        if self.trim == TRIM_SPACE:
            text = self._trim_space(text)
        elif self.trim == TRIM_NEWLINE:
            text = self._trim_newline(text)
        return self._unescape(text) if self.unescape else text

    cdef str interrupt(self):
        """Return an unfinished entity as it is. The builder calls this where a child starts."""
        text, self.entity = self.entity, ""
        return text

    cdef str finish(self):
        blank = self.blank.take()
        return self.interrupt() + (blank if self.trim == TRIM_NEWLINE and blank == "\r" else "")

    cdef Py_ssize_t held(self) noexcept:
        return self.blank.chars.length + len(self.entity)

    cdef str _trim_space(self, str text):
        cdef Chars chars = chars_of(text)
        cdef Py_ssize_t start = 0, end = chars.length
        while end and Py_UNICODE_ISSPACE(char_at(&chars, end - 1)):
            end -= 1
        kept = ""
        if end:
            while not self.started and Py_UNICODE_ISSPACE(char_at(&chars, start)):
                start += 1
            self.started = True
            kept = PyUnicode_Substring(text, start, end)
            if self.blank.chars.length:
                kept = self.blank.take() + kept
        if self.started and end < chars.length:
            self.blank.append(text, end, chars.length)
        return kept

    cdef str _trim_newline(self, str text):
        if self.blank.chars.length:
            text = self.blank.take() + text
        if not self.started and text and text != "\r":
            self.started = True
            text = text[2:] if text.startswith("\r\n") else text[1:] if text[0] == "\n" else text
        cdef Py_ssize_t length = len(text), end = length
        if end and text[end - 1] == "\n":
            end -= 1
        if end and text[end - 1] == "\r":
            end -= 1
        if end == length:
            return text
        self.blank.append(text, end, length)
        return text[:end]

    cdef str _unescape(self, str text):
        if self.entity:
            text = self.interrupt() + text
        cdef Chars chars = chars_of(text)
        cdef Py_ssize_t index, end, copied = 0, length = chars.length
        cdef Py_UCS4 point
        cdef list pieces = None
        for index in range(length):
            point, end = char_at(&chars, index), index + 1
            if <unsigned int>point - 0x20U < 0x5FU and point != "&":  # printable ASCII
                continue
            if point == "&":
                while end < length and end - index < LONGEST_ENTITY and _in_entity(char_at(&chars, end)):
                    end += 1
                if end == length:
                    self.entity, length = text[index:], index
                    break
                replacement = _decode(text[index + 1:end]) if char_at(&chars, end) == ";" else None
                if replacement is None:
                    continue
                end += 1
            elif _is_control(point):
                replacement = ""
            else:
                continue
            if pieces is None:
                pieces = []
            pieces.append(PyUnicode_Substring(text, copied, index))
            pieces.append(replacement)
            copied = end
        if pieces is None and length == chars.length:
            return text
        return "".join([*(pieces or ()), text[copied:length]])


cdef str _decode(str name):
    """The text of the entity `&name;`, or None if it is not a valid one."""
    if not name or name[0] != "#":
        return NAMED.get(name)
    digits, alphabet, base = name[1:], "0123456789", 10
    if digits.startswith(("x", "X")):
        digits, alphabet, base = digits[1:], "0123456789abcdefABCDEF", 16
    if not digits or digits.strip(alphabet):
        return None
    code = int(digits, base)
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        return None
    return "" if _is_control(<Py_UCS4><unsigned int>code) else chr(code)


cdef inline bint _in_entity(Py_UCS4 point) noexcept:
    return "a" <= point <= "z" or "A" <= point <= "Z" or "0" <= point <= "9" or point == "#"


cdef inline bint _is_control(Py_UCS4 point) noexcept:
    return (point < " " and point not in "\t\n\r") or "\x7f" <= point <= "\x9f"
