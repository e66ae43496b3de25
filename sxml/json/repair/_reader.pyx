"""Builds the value of sloppy JSON. It keeps every key and value and adds none; anything else is a fault."""

cimport cython

from sxml.base._text cimport chars_of
from sxml.json._backslashes cimport TWO_READINGS, string_value
from sxml.json._machine cimport DEFAULT_MAX_DIGITS
from sxml.json._scalars cimport (
    AFTER_MINUS, AFTER_ZERO, NOT_A_NUMBER, NUMBER_START, NumberState, at, number_of, number_step, slice_of,
)
from sxml.json.repair._tokens cimport (
    END, FENCE, MARK, STRING, WORD, is_blank, is_fence, is_letter, is_word, read_token, skip_blanks,
    skip_filler,
)

from sxml.base.patterns import pattern
from sxml.errors import IncompleteError, LimitError, ParseError

cdef enum:
    MOST_KNOWN_KEYS = 1024

cdef object MISSING = object()
cdef dict CONSTANTS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "None"), None),
    **{word: float(word) for word in ("NaN", "nan", "Infinity", "inf", "-Infinity", "-inf")},
}
# A literal with letters missing, such as `tru`, is a slip and not text.
cdef frozenset SLIPS = frozenset(
    [word[:n] for word in ("true", "false", "null", "undefined", "nil") for n in range(3, len(word) + 1)]
)
cdef object PATH_AND_QUOTE = pattern(r'"[A-Za-z]:(?:\\[^"\\]++)*+\\"')  # "C:\Users\"
cdef object UNFINISHED_ESCAPE = pattern(
    r"(?s)(?:[^\\]++|\\(?!u[dD][89abAB]..\\?(?:u.{0,3})?\Z|u.{0,3}\Z).)*+"
)


@cython.final
cdef class SloppyReader:
    cdef int start(self, str text) except -1:
        self.text, self.chars, self.builds = text, chars_of(text), True
        self.containers, self.known_keys = [], {}
        return 0

    cdef Outcome read(self, Py_ssize_t start, bint may_be_prose) except *:
        self.is_python = False
        run(self, start, may_be_prose, False)
        if self.is_python and self.may_be_python:  # a later string showed that the escapes are Python's
            run(self, start, may_be_prose, False)
        return self.outcome

    cdef Outcome read_rest(self, Py_ssize_t start) except *:
        run(self, start, False, True)
        return self.outcome

    cdef object error(self):
        if self.outcome == CUT:
            problem = f"the JSON value is cut off (at offset {self.end})"
            return IncompleteError(problem, "incomplete_json", self.end, path=(), partial=self.value)
        found = self.text[self.fault_at:min(self.fault_end, self.fault_at + 20)]
        problem = self.problem or f"the JSON cannot be repaired without a guess at {found!r}"
        kind = "ambiguous" if self.is_ambiguous else "invalid_json"
        offset = self.fault_at
        return ParseError(f"{problem} (at offset {offset})", kind, offset, path=(), partial=self.value)


cdef int run(SloppyReader self, Py_ssize_t index, bint may_be_prose, bint is_rest) except -1:
    cdef Token *token = &self.token
    cdef Token previous
    self.value = self.problem = self.repeats = None
    self.fault_at = self.scalar_end = -1
    self.depth = self.scalars = 0
    self.is_ambiguous = self.is_mended = self.has_quotes = self.has_object = self.has_bare_value = False
    self.may_be_python = self.has_inner_quote = False
    self.expected = ITEM
    del self.containers[:]
    if is_rest:
        token.start = index
        open_container(self, "{")
    token.kind, token.first, token.is_open = MARK, ",", False
    while True:
        previous = token[0]
        read_token(&self.chars, index, token)
        if token.kind == END or token.kind == FENCE:
            return stop_short(self, &previous)
        index = token.end
        if token.kind == MARK:
            self.scalar_end = -1
            read_mark(self, &previous)
        else:
            if self.fault_at < 0:
                read_scalar(self, &previous)
            self.has_quotes |= token.kind == STRING
        if self.fault_at >= 0 and may_be_prose and not self.has_object and not self.has_quotes:
            self.outcome, self.end = BROKEN, self.fault_at
            return 0
        if self.depth == 0 and not token.is_open:
            if self.repeats is not None:
                check_repeats(self)
            self.outcome, self.end = WHOLE if self.fault_at < 0 else BROKEN, index
            return 0


cdef int fault(SloppyReader self, str problem=None) except -1:
    if self.fault_at < 0:
        self.fault_at, self.fault_end, self.problem = self.token.start, self.token.end, problem
    return 0


cdef int stop_short(SloppyReader self, const Token *last) except -1:
    """Brackets are still open. That is a cut, unless the text shows that its writer had finished."""
    self.outcome, self.end = BROKEN, self.token.start
    if self.token.kind == FENCE:
        return fault(self, "the fence closes before the JSON does")
    if last.is_open:
        if self.depth and holds_last_closer(self, last):
            self.token.start = last.start
            return fault(self, "a quote has no partner")
    elif self.fault_at >= 0:
        if last.first in "}]" or (last.kind == WORD and is_remark(self, last)):
            return 0
    self.outcome = CUT
    return 0


cdef bint is_remark(SloppyReader self, const Token *token) noexcept:
    """Whether the last word of the text is prose after the JSON, and no part of it."""
    cdef Py_ssize_t index = token.start - 1
    while is_blank(at(&self.chars, index)):
        index -= 1
    return at(&self.chars, index) not in "{[,:\"'" or at(&self.chars, token.end - 1) in ".!"


cdef bint holds_last_closer(SloppyReader self, const Token *string) noexcept:
    """Whether a string that never closes has swallowed the end of the JSON, by a quote gone astray."""
    cdef Py_ssize_t index, following
    cdef bint has_stray_quote = self.fault_at >= 0 or self.has_inner_quote
    if string.has_backslash and PATH_AND_QUOTE.match(self.text, string.start):
        has_stray_quote = True
    for index in range(string.start, string.end):
        if at(&self.chars, index) == self.closers[0]:
            following = skip_blanks(&self.chars, index + 1)
            if has_stray_quote and (following == self.chars.length or at(&self.chars, index + 1) in "\r\n"):
                return True
            if is_fence(&self.chars, following):
                if skip_blanks(&self.chars, following + 3) == self.chars.length:
                    return True
    return False


cdef inline bint in_object(SloppyReader self) noexcept:
    return self.depth > 0 and self.closers[self.depth - 1] == c"}"


cdef int read_mark(SloppyReader self, const Token *previous) except -1:
    cdef Py_UCS4 mark = self.token.first
    if mark in "()" and self.fault_at >= 0:
        return 0
    if mark in "{[(":
        if in_object(self) and self.expected != MEMBER_VALUE:
            fault(self)
        elif previous.kind != MARK and (mark == "(" or previous.end == self.token.start):  # f(x), a[0]
            fault(self)
        return open_container(self, mark) if mark != "(" or self.fault_at < 0 else 0
    if mark == ":":
        if self.expected != COLON:
            return fault(self)
        self.expected = MEMBER_VALUE
        self.has_object |= self.fault_at < 0
        return 0
    if mark == "," and self.expected == COLON:  # {"a",: 1}; anything but a colon after it is a fault
        return 0
    if self.expected == COLON or self.expected == MEMBER_VALUE:
        fault(self)
    if mark == ",":
        self.expected, self.has_comma[self.depth - 1] = ITEM, True
        return 0
    return close_container(self, mark, previous)


cdef int open_container(SloppyReader self, Py_UCS4 mark) except -1:
    if self.depth == DEFAULT_MAX_DEPTH:
        problem = f"the JSON nests deeper than max_depth={DEFAULT_MAX_DEPTH} (at offset {self.token.start})"
        raise LimitError(problem, "max_depth", self.token.start, partial=self.value)
    if self.fault_at < 0 and self.builds:
        container = {} if mark == "{" else []
        place(self, container)
        self.containers.append(container)
    self.closers[self.depth] = c"}" if mark == "{" else c"]" if mark == "[" else c")"
    self.has_comma[self.depth] = False
    self.depth += 1
    self.expected = ITEM
    return 0


cdef int close_container(SloppyReader self, Py_UCS4 mark, const Token *previous) except -1:
    if mark != self.closers[self.depth - 1]:
        fault(self)
        if mark == ")":
            return 0
    elif mark == ")" and not self.has_comma[self.depth - 1] and previous.first != "(":
        fault(self)  # (1) is a number to Python, and may be meant as a list
    while self.fault_at >= 0 and self.depth > 1 and self.closers[self.depth - 1] == c")":
        self.depth -= 1
    self.depth -= 1
    self.expected = COMMA
    if self.fault_at < 0 and self.builds:
        self.containers.pop()
    return 0


cdef inline int place(SloppyReader self, object value) except -1:
    if self.depth == 0:
        self.value = value
        return 0
    container = self.containers[self.depth - 1]
    if type(container) is list:
        (<list>container).append(value)
        return 0
    if self.key in <dict>container:
        if self.repeats is None:
            self.repeats = []
        self.repeats.append((self.key, (<dict>container)[self.key], value, self.token.start))
    (<dict>container)[self.key] = value
    return 0


cdef int check_repeats(SloppyReader self) except -1:
    for key, earlier, later, offset in self.repeats:
        if self.fault_at < 0 and not is_same_value(earlier, later):
            self.token.start, self.is_ambiguous = offset, True
            fault(self, f"the key {key[:50]!r} is given twice, with different values")
    return 0


cpdef bint is_same_value(object one, object other) except -1:
    """Equality, except that true is not 1."""
    if type(one) is dict and type(other) is dict:
        if len(<dict>one) != len(<dict>other):
            return False
        for key, item in (<dict>one).items():
            if not is_same_value(item, (<dict>other).get(key, MISSING)):
                return False
        return True
    if type(one) is list and type(other) is list:
        if len(<list>one) != len(<list>other):
            return False
        for index in range(len(<list>one)):
            if not is_same_value((<list>one)[index], (<list>other)[index]):
                return False
        return True
    return one is other or ((type(one) is bool) == (type(other) is bool) and one == other)


cdef int read_scalar(SloppyReader self, const Token *previous) except -1:
    cdef Token *token = &self.token
    cdef bint is_key = in_object(self) and self.expected != MEMBER_VALUE
    cdef bint is_cut = token.is_open or (token.kind == WORD and token.end == self.chars.length)
    if is_cut and token.first == "/":  # half of a comment's opener
        return 0
    if self.expected == COLON:
        return fault(self)
    # With nothing between them, two scalars are one with broken quotes.
    if token.start == self.scalar_end and (token.kind == WORD or not is_key):
        return fault(self)
    self.scalar_end = token.end
    if token.kind == STRING:
        value = MISSING if is_key and token.has_inner_quote and token.first == '"' else read_string(self)
        self.has_inner_quote |= token.has_inner_quote
    elif is_key:
        value = read_bare_key(self)
    else:
        value = read_word(self, previous)
    if is_cut and not is_key and token.kind == WORD and type(value) is not bool and value is not None:
        return 0  # withheld, as more of it may have followed
    if value is MISSING:
        return fault(self)
    if is_key:
        if len(self.known_keys) < MOST_KNOWN_KEYS:
            value = self.known_keys.setdefault(value, value)
        self.key, self.expected = value, COLON
        return 0
    self.scalars += 1
    if self.builds:
        place(self, value)
    self.expected = COMMA
    return 0


cdef object read_string(SloppyReader self):
    cdef Token *token = &self.token
    cdef Py_ssize_t start = token.start + token.quotes
    cdef Py_ssize_t end = token.end - (0 if token.is_open else token.quotes)
    cdef bint is_python = token.first != '"' or token.quotes == 3
    self.is_python |= token.first == "'"
    if token.has_member:
        return MISSING
    if not token.has_backslash or not self.builds:
        return slice_of(&self.chars, start, end)
    self.may_be_python |= not (is_python or self.is_python)
    if token.is_open:
        end = UNFINISHED_ESCAPE.match(self.text, start).end()
    value = string_value(self.text, start, end, is_python or self.is_python, &self.is_mended)
    if value is not None:
        return value
    self.is_ambiguous = True
    fault(self, TWO_READINGS)
    return MISSING


cdef object read_bare_key(SloppyReader self):
    cdef Py_ssize_t index
    for index in range(self.token.start, self.token.end):
        if not is_word(at(&self.chars, index)) and at(&self.chars, index) not in "$@. -":
            return MISSING
    return slice_of(&self.chars, self.token.start, self.token.end)


cdef object read_word(SloppyReader self, const Token *previous):
    cdef Py_ssize_t index, start = self.token.start, end = self.token.end
    cdef Py_UCS4 following
    if not is_letter(at(&self.chars, start + (self.token.first == "-"))):
        return read_number(self, start, end)
    word = slice_of(&self.chars, start, end)
    value = CONSTANTS.get(word, MISSING)
    if value is not MISSING:
        return value
    # Bare text counts only in an object, where it stands alone: [see above] is prose.
    following = at(&self.chars, skip_filler(&self.chars, end))
    if not self.has_object or previous.kind != MARK or following == ":":
        return MISSING
    if word in SLIPS or self.token.first == "-" or at(&self.chars, end - 1) == "'":
        return MISSING
    if previous.first != ":" and following not in ",]":
        return MISSING
    for index in range(start, end):
        if not is_word(at(&self.chars, index)) and at(&self.chars, index) not in " '.@/!?-":
            return MISSING
    self.has_bare_value |= end < self.chars.length
    return word


cdef object read_number(SloppyReader self, Py_ssize_t start, Py_ssize_t end):
    cdef NumberState state = NUMBER_START
    cdef Py_ssize_t index
    if at(&self.chars, start) == "+" and at(&self.chars, start + 1) != "-":
        start += 1
    for index in range(start, end):
        if at(&self.chars, index) == "." and not is_digit_beside(&self.chars, index):
            return MISSING
        if at(&self.chars, index) == "." and state <= AFTER_MINUS:
            state = number_step(state, "0")  # .5
        state = number_step(state, at(&self.chars, index))
        if state == NOT_A_NUMBER:
            return MISSING
        if at(&self.chars, index) == ".":
            state = number_step(state, "0")  # 2.
    if state < AFTER_ZERO:
        return MISSING
    try:
        if end - start - (at(&self.chars, start) == "-") <= DEFAULT_MAX_DIGITS:
            return number_of(&self.chars, start, end, state)
    except ValueError:  # past sys.get_int_max_str_digits()
        pass
    problem = f"a number is longer than max_digits={DEFAULT_MAX_DIGITS} (at offset {start})"
    raise LimitError(problem, "max_digits", start, partial=self.value)


cdef inline bint is_digit_beside(const Chars *chars, Py_ssize_t index) noexcept:
    return "0" <= at(chars, index - 1) <= "9" or "0" <= at(chars, index + 1) <= "9"
