"""Calls with a tag for each argument: Qwen XML, GLM, DSML, Kimi K3, <invoke>.

Values are not escaped, so a value's closer counts only before another parameter or the call's end.
A marker inside a value is in doubt until what follows it shows whether it is markup or the value's own text.
"""

cimport cython

from sxml.syntax._filters cimport TRIM_NEWLINE, TextFilter, new_filter
from sxml.syntax._markers cimport Context, Marker
from sxml._text cimport Rope
from sxml.messages.dialects._cursor cimport END, GOT, OTHER, WAIT, Cursor
from sxml.messages.dialects.forms._base cimport (
    GO_ON, NOT_A_CALL, WAITING, Form, Reader, checked_marker, checked_opener, literals, read_opener,
)
from sxml.messages.dialects.forms._json_text cimport escaped, is_whole_number, quoted

from sxml.messages.dialects.forms.schema_types import (
    NOT_STRING, STRING, may_become_other_type, parameter_types, properties_of, typed_json,
)
from sxml.config.options import check_choice

cdef enum:
    IN_NAME
    BETWEEN_PARAMETERS
    IN_KEY
    BEFORE_VALUE
    IN_VALUE
    IN_JUNK
    # A marker in the value is in doubt:
    AFTER_VALUE_END
    IN_DOUBTFUL_KEY  # a parameter opens: perhaps the value's closer is missing
    AFTER_DOUBTFUL_END  # likewise for the call's end
    IN_EXAMPLE_NAME  # a call opens: the value may quote a whole call, whose closers are then its own
    AFTER_EXAMPLE_NAME

cdef enum:
    TYPE_PROBE = 8  # the start of a value that shows whether it can only be a string
    SHORTEST_CLOSER = 4

cdef str PARAMETER = "parameter", VALUE_END = "value end", CALL_END = "call end", OUTER_END = "outer end"
cdef str CALL = "call", VALUE = "value", KEY_END = "key end"
cdef str MERGED = "a value holds the markup of other parameters or calls, which may have run into it"


@cython.final
cdef class TaggedCalls(Form):
    """`call`, then `parameter`, a value and `parameter_end` for each argument, then `call_end`.

    `trim="newline"` removes one line break from each end of a value, and `"paired"` does so only if the
    value starts with one. `value_start` is a marker between the parameter's opener and its value.
    `outer_end` is the enclosing section's closer, for models that skip `call_end`.
    """

    cdef object call, parameter
    cdef dict call_heads, parameter_heads
    cdef bint trims_always, trims_paired, has_name_end, may_close_itself
    cdef Context name_ends, between, key_ends, before_value, in_value, closers

    def __cinit__(
        self, call, call_end, parameter, parameter_end, *, trim=False, value_start=None, outer_end=None
    ):
        self.call, self.parameter = checked_opener("call", call), checked_opener("parameter", parameter)
        if parameter.end is None:
            raise ValueError("a parameter's Opener needs its end, as in Opener('<parameter=', '>')")
        check_choice("trim", trim, False, "newline", "paired")
        self.trims_always, self.trims_paired = trim == "newline", trim == "paired"
        self.has_name_end, self.may_close_itself = call.end is not None, call.attribute is not None
        self.call_heads, self.parameter_heads = {}, {}
        self.starts, self.ends = (call.start,), (checked_marker("call_end", call_end),)
        opens, closes = Marker(parameter.start, action=PARAMETER), Marker(call_end, action=CALL_END)
        outer = outer_end and Marker(checked_marker("outer_end", outer_end), action=OUTER_END)
        calls, key_end = Marker(call.start, action=CALL), Marker(parameter.end, action=KEY_END)
        value_end = Marker(checked_marker("parameter_end", parameter_end), action=VALUE_END)
        self.between, self.closers = literals([opens, closes, outer]), literals([closes, outer])
        self.name_ends = literals([calls, *([call.end] if call.end else [opens, closes])])
        self.key_ends = literals([opens, closes, value_end, key_end])
        self.in_value = literals([calls, opens, closes, value_end])
        if value_start is not None:
            value = Marker(checked_marker("value_start", value_start), action=VALUE)
            self.before_value = literals([opens, closes, key_end, value])

    cdef Reader reader(self):
        cdef TaggedReader reader = TaggedReader.__new__(TaggedReader)
        reader.form = self
        return reader


@cython.final
@cython.internal
cdef class TaggedReader(Reader):
    cdef TaggedCalls form
    cdef int state
    cdef tuple head
    cdef object schema
    cdef set keys
    cdef str problem  # why the call cannot be trusted, however it ends

    cdef frozenset types
    cdef Rope waiting  # the value, until it is known to be a string; then None
    cdef str probe
    cdef TextFilter framing
    cdef bint value_begun, framed, after_line_break
    cdef bint may_be_framing  # the filter holds a line break, or has yet to see the first
    cdef bint holds_closer  # the value has a parameter's closer as text
    cdef bint in_example
    cdef Py_ssize_t doubt_start, doubt_end  # the marker in doubt
    cdef bint doubts_closer  # it is the value's closer, in an example

    cdef int run(self) except -1:
        cdef int result = GO_ON
        while result == GO_ON:
            if self.state == IN_VALUE:
                result = self._read_value()
            elif self.state == IN_NAME or self.state == IN_EXAMPLE_NAME:
                result = self._read_name()
            elif self.state == BETWEEN_PARAMETERS:
                result = self._read_between()
            elif self.state == IN_KEY or self.state == IN_DOUBTFUL_KEY:
                result = self._read_key()
            elif self.state == BEFORE_VALUE:
                result = self._read_before_value()
            elif self.state == AFTER_DOUBTFUL_END:
                result = self._read_after_doubtful_end()
            elif self.state == IN_JUNK:
                result = self._read_junk()
            else:
                result = self._read_after_doubt()
        return result

    cdef int _read_name(self) except -1:
        cdef int step = self.read_head(self.form.name_ends)
        if step == WAIT:
            return WAITING
        head = text = None
        if step == GOT and self.cursor.marker.action is not CALL:
            text = self.cursor.take_text()
            head = read_opener(self.form.call, self.form.call_heads, text)
        if head is None:
            if self.state == IN_EXAMPLE_NAME:
                return self._resume_value()
            return self.cut_in_head() if step == END else NOT_A_CALL
        self.cursor.move_to(self.cursor.marker_end if self.form.has_name_end else self.cursor.marker_start)
        if self.state == IN_EXAMPLE_NAME:
            return self._enter(AFTER_EXAMPLE_NAME)
        if self.form.may_close_itself and text.endswith("/"):
            self.open_call(head[0], head[1])
            return self._end_call()
        self.head = head
        return self._enter(BETWEEN_PARAMETERS)

    cdef int _read_between(self) except -1:
        cdef int step = self.cursor.expect(self.form.between)
        if step == WAIT:
            return WAITING
        if self.call is None:  # prose can hold an opener and a name, but not what must follow them
            if step == OTHER:
                return NOT_A_CALL
            if step == END and self.cursor.stopped:
                return self.cut_unless_stopped()
            self.open_call(self.head[0], self.head[1])
            self.keys, tools = set(), self.cursor.assembler.tools
            self.schema = None if tools is None else tools.schema(self.head[0])
        if step != GOT:
            return self.cut() if step == END else self._enter(IN_JUNK)
        return self._take_separator()

    cdef int _take_separator(self) except -1:
        """The cursor has got a parameter's opener or the call's end."""
        role = self.cursor.marker.action
        if role is not OUTER_END:
            self.cursor.accept()
        return self._enter(IN_KEY) if role is PARAMETER else self._end_call()

    cdef int _read_key(self) except -1:
        cdef int step = self.read_head(self.form.key_ends)
        if step == WAIT:
            return WAITING
        head = None
        if step == GOT and self.cursor.marker.action is KEY_END:
            text = self.cursor.tokenizer.slice(self.cursor.position, self.cursor.marker_start)
            head = read_opener(self.form.parameter, self.form.parameter_heads, text)
        if self.state == IN_DOUBTFUL_KEY:
            if head is None or not self._is_awaited(head[0]):
                return self._resume_value()
            self._end_doubtful_value()
        elif head is None:
            self.cursor.move_to(self.cursor.position)
            return self._enter(IN_JUNK)
        self.cursor.accept()
        return self._begin_value(head[0], head[2])

    cdef bint _is_awaited(self, str key) except -1:
        """Whether a parameter that opens inside a value is the call's next."""
        if key in self.keys or (self.in_example and not self.doubts_closer):
            return False
        if not self.schema:
            return self.after_line_break and not self.in_example
        return key in properties_of(self.schema) and (self.after_line_break or not self.framed)

    cdef int _read_before_value(self) except -1:
        cdef int step = self.cursor.expect(self.form.before_value)
        if step == WAIT or step == END:
            return WAITING if step == WAIT else self.cut()
        role = self.cursor.marker.action if step == GOT else None
        if role is PARAMETER or role is CALL_END:
            return self._enter(IN_JUNK)
        if step == GOT:
            self.cursor.accept()
        if role is not VALUE:
            self.call.repaired = True
        return self._enter(BEFORE_VALUE if role is KEY_END else IN_VALUE)

    cdef int _read_value(self) except -1:
        cdef Cursor cursor = self.cursor
        cdef int step = cursor.scan(self.form.in_value)
        if cursor.marker_start > cursor.position:
            self.add(cursor.take_text())
        if step != GOT:
            return self.wait_in_text(self.form.in_value) if step == WAIT else self._cut_in_value()
        role = cursor.marker.action
        cursor.kept = self.doubt_start = cursor.marker_start
        self.doubt_end, self.doubts_closer = cursor.marker_end, role is VALUE_END
        cursor.accept()
        if role is VALUE_END or role is CALL:
            return self._enter(AFTER_VALUE_END if role is VALUE_END else IN_EXAMPLE_NAME)
        return self._enter(AFTER_DOUBTFUL_END if role is CALL_END else IN_DOUBTFUL_KEY)

    cdef int _read_after_doubt(self) except -1:
        """A value's closer and a quoted call's name both count only if a separator follows."""
        cdef int step = self.cursor.expect(self.form.between)
        if step == WAIT:
            return WAITING
        role = self.cursor.marker.action if step == GOT else None
        if self.state == AFTER_EXAMPLE_NAME:
            self.in_example = self.in_example or role is PARAMETER
            return self._resume_value()
        if step == OTHER:
            return self._resume_value()
        if step == GOT and self.in_example:
            self.cursor.accept()
            return self._enter(IN_DOUBTFUL_KEY if role is PARAMETER else AFTER_DOUBTFUL_END)
        self.cursor.kept = -1
        self._end_value()
        return self._take_separator() if step == GOT else self._read_cut_closer()

    cdef int _read_cut_closer(self) except -1:
        """Agents stop the model at "</function". Anything shorter leaves open whether parameters follow."""
        closer, self.cursor.position = self.form.ends[0], self.cursor.marker_start
        is_closer = self.cursor.take_to_end() == closer[:len(closer) - 1] and len(closer) > SHORTEST_CLOSER
        return self._end_call() if is_closer and self.cursor.stopped and not self.in_example else self.cut()

    cdef int _read_after_doubtful_end(self) except -1:
        """It is the call's end only if the model stops there. A cut could fall there by chance."""
        cdef int step = self.cursor.expect(self.cursor.boundaries)
        if step == WAIT:
            return WAITING
        marker = self.cursor.marker
        is_stop = self.cursor.stopped if step == END else step == GOT and marker.closes is not None
        if is_stop and (self.after_line_break or not self.framed or self.cursor.position > self.doubt_end):
            self._end_doubtful_value()
            return self._end_call()
        if step == GOT and marker.action is not None:
            self.problem = MERGED
        elif step == GOT and not is_stop and marker.literal != self.form.ends[0]:  # a section's closer
            self.cursor.accept()
            return GO_ON
        self.in_example = self.in_example and self.doubts_closer  # its end comes up again, by itself
        return self._resume_value()

    cdef int _read_junk(self) except -1:
        cdef int step = self.cursor.scan(self.form.closers)
        self._write(self.cursor.take_text())
        if step != GOT:
            return WAITING if step == WAIT else self.cut()
        is_own = self.cursor.marker.action is CALL_END
        self.cursor.move_to(self.cursor.marker_end if is_own else self.cursor.marker_start)
        return self.reject("the call holds text that is not a parameter")

    cdef int _resume_value(self) except -1:
        """The marker in doubt is the value's own text."""
        self.cursor.move_to(self.doubt_end)
        self.cursor.position, self.cursor.kept = self.doubt_start, -1
        self.holds_closer = self.holds_closer or self.doubts_closer
        return self._enter(IN_VALUE)

    cdef int _end_doubtful_value(self) except -1:
        """A closer that was taken for text may then have been the real one."""
        if self.holds_closer:
            self.problem = MERGED
        self.cursor.kept, self.call.repaired = -1, self.call.repaired or not self.doubts_closer
        return self._end_value()

    cdef int _begin_value(self, str key, str stated_type) except -1:
        if stated_type is None:
            self.types = parameter_types(self.schema, key)
        else:
            self.types = STRING if stated_type == "true" or stated_type == "string" else NOT_STRING
        self.waiting = None if self.types is STRING else Rope.__new__(Rope)
        self.probe, self.framing = "", None
        self.value_begun = self.framed = self.after_line_break = self.holds_closer = self.in_example = False
        self._write((", " if self.keys else "{") + quoted(key) + (': "' if self.waiting is None else ": "))
        self.keys.add(key)
        return self._enter(IN_VALUE if self.form.before_value is None else BEFORE_VALUE)

    cdef int add(self, str text) except -1:
        if not self.value_begun:
            self.value_begun, self.framed = True, text[0] == "\n" or text[0] == "\r"
            if self.form.trims_always or (self.form.trims_paired and self.framed):
                self.framing, self.may_be_framing = new_filter(TRIM_NEWLINE, False), True
            else:
                self.framed = False
        cdef Py_UCS4 last = text[len(text) - 1]
        if self.framing is not None and (self.may_be_framing or last == "\n" or last == "\r"):
            text = self.framing.push(text)
            self.may_be_framing = last == "\n" or last == "\r"
        self.after_line_break = last == "\n"
        return self._add_unframed(text)

    cdef int _add_unframed(self, str text) except -1:
        """Strings stream; other values wait for their end."""
        if self.waiting is None:
            return self._write(escaped(text))
        self.waiting.append(text, 0, len(text))
        if len(self.probe) < TYPE_PROBE and "string" in self.types:
            self.probe = (self.probe + text).lstrip()[:TYPE_PROBE]
            if self.probe and not may_become_other_type(self.probe, self.types):
                self._write('"' + escaped(self._take_waiting()))
        return 0

    cdef int _end_value(self) except -1:
        if self.framing is not None:
            self._add_unframed(self.framing.finish())
        if self.waiting is None:
            return self._write('"')
        text = self._take_waiting()
        if is_whole_number(text) and "integer" in self.types:
            return self._write(text)
        typed = typed_json(text, self.types)
        if typed is not None:
            self.call.repaired = self.call.repaired or typed[1]
            return self._write(typed[0])
        if "string" not in self.types and text.lstrip().startswith(("[", "{")):
            self.problem = "a parameter's JSON is broken"
        return self._write(quoted(text))

    cdef int _cut_in_value(self) except -1:
        if self.waiting is not None:
            text = self._take_waiting()
            self._write('"' + escaped(text) if "string" in self.types else text)
        return self.cut()

    cdef str _take_waiting(self):
        text, self.waiting = self.waiting.slice(0, self.waiting.chars.length), None
        return text

    cdef int _end_call(self) except -1:
        if self.problem is not None:  # its JSON stays open, so that a client that joins deltas cannot run it
            return self.reject(self.problem)
        self._write("}" if self.keys else "{}")
        return self.close_call()

    cdef inline int _write(self, str text) except -1:
        return self.cursor.assembler.add_arguments(self.call, text)

    cdef inline int _enter(self, int state) noexcept:
        self.state = state
        return GO_ON
