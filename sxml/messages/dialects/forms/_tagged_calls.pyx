"""Calls with a tag for each argument: Qwen XML, GLM, DSML, Kimi K3, <invoke>.

Values are not escaped, so a value's closer counts only before another parameter or the call's end.
"""

cimport cython

from sxml.syntax._filters cimport TRIM_NEWLINE, TextFilter, new_filter
from sxml.syntax._markers cimport Context, Marker
from sxml._text cimport Rope
from sxml.messages.dialects._cursor cimport END, GOT, OTHER, WAIT
from sxml.messages.dialects.forms._base cimport (
    GO_ON, NOT_A_CALL, WAITING, Form, Reader, checked_marker, literals,
)
from sxml.messages.dialects.forms._json_text cimport escaped, quoted

from sxml.messages.dialects.forms.opener import Opener
from sxml.messages.dialects.forms.schema_types import (
    NOT_STRING, STRING, may_become_other_type, parameter_types, properties_of, typed_json,
)
from sxml.config.options import check_choice

cdef enum:
    IN_NAME
    BETWEEN_PARAMETERS
    IN_KEY
    IN_VALUE
    IN_DOUBTFUL_KEY  # a parameter opens inside a value: the closer is missing, or this is the value's text
    AFTER_DOUBTFUL_END  # likewise for the call's end
    IN_JUNK

cdef enum:
    TYPE_PROBE = 8  # the start of a value that shows whether it can only be a string

cdef str PARAMETER = "parameter", VALUE_END = "value end", CALL_END = "call end", OUTER_END = "outer end"


@cython.final
cdef class TaggedCalls(Form):
    """`call`, then `parameter`, a value and `parameter_end` for each argument, then `call_end`.

    `trim="newline"` removes one line break from each end of a value, and `"paired"` does so only if the
    value starts with one. `outer_end` is the enclosing section's closer, for models that skip `call_end`.
    """

    cdef object call, parameter, trim
    cdef Context name_ends, between, key_ends, in_value, closers

    def __cinit__(self, call, call_end, parameter, parameter_end, *, trim=False, outer_end=None):
        if not isinstance(call, Opener) or not isinstance(parameter, Opener) or parameter.end is None:
            raise TypeError("call and parameter are Openers, such as Opener('<parameter=', '>')")
        check_choice("trim", trim, False, "newline", "paired")
        self.call, self.parameter, self.trim = call, parameter, trim
        self.starts, self.ends = (call.start,), (checked_marker("call_end", call_end),)
        opens, closes = Marker(parameter.start, action=PARAMETER), Marker(call_end, action=CALL_END)
        outer = outer_end and Marker(outer_end, action=OUTER_END)
        self.between, self.closers = literals([opens, closes, outer]), literals([closes, outer])
        self.name_ends = literals([call.start, *([call.end] if call.end else [opens, closes])])
        self.key_ends = literals([opens, parameter.end])
        cdef Marker value_end = Marker(checked_marker("parameter_end", parameter_end), action=VALUE_END)
        value_end.follow, value_end.may_end_input = self.between, True
        self.in_value = literals([opens, closes, value_end])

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
    cdef Py_ssize_t doubt_start, doubt_end  # the marker in doubt

    cdef frozenset types
    cdef Rope waiting  # the value, until it is known to be a string; then None
    cdef str probe
    cdef TextFilter framing
    cdef bint value_begun, framed, after_line_break

    cdef int run(self) except -1:
        cdef int result = GO_ON
        while result == GO_ON:
            if self.state == IN_VALUE:
                result = self._read_value()
            elif self.state == IN_NAME:
                result = self._read_name()
            elif self.state == BETWEEN_PARAMETERS:
                result = self._read_between()
            elif self.state == AFTER_DOUBTFUL_END:
                result = self._read_after_doubtful_end()
            elif self.state == IN_JUNK:
                result = self._read_junk()
            else:
                result = self._read_key()
        return result

    cdef int _read_name(self) except -1:
        cdef int step = self.read_head(self.form.name_ends)
        if step != GOT:
            return WAITING if step == WAIT else self.cut_in_head() if step == END else NOT_A_CALL
        self.head = self.form.call.read(self.cursor.take_text())
        if self.head is None or self.cursor.marker.literal == self.form.starts[0]:
            return NOT_A_CALL
        self.cursor.move_to(self.cursor.marker_end if self.form.call.end else self.cursor.marker_start)
        self.state = BETWEEN_PARAMETERS
        return GO_ON

    cdef int _read_between(self) except -1:
        cdef int step = self.cursor.expect(self.form.between)
        if step == WAIT:
            return WAITING
        if self.call is None:  # prose can hold an opener and a name, but not what must follow them
            if step == OTHER or (step == END and self.cursor.stopped):
                return NOT_A_CALL
            self.open_call(self.head[0], self.head[1])
            self.keys, tools = set(), self.cursor.assembler.tools
            self.schema = None if tools is None else tools.schema(self.head[0])
        if step == END:
            return self.cut()
        if step == OTHER:
            self.state = IN_JUNK
            return GO_ON
        role = self.cursor.marker.action
        if role is not OUTER_END:
            self.cursor.accept()
        if role is not PARAMETER:
            return self._end_call()
        self.state = IN_KEY
        return GO_ON

    cdef int _read_key(self) except -1:
        cdef int step = self.read_head(self.form.key_ends)
        if step == WAIT:
            return WAITING
        head = None
        if step == GOT and self.cursor.marker.action is None:
            text = self.cursor.tokenizer.slice(self.cursor.position, self.cursor.marker_start)
            head = self.form.parameter.read(text)
        if self.state == IN_DOUBTFUL_KEY:
            if head is None or head[0] in self.keys or head[0] not in properties_of(self.schema):
                return self._resume_value()
            self.cursor.kept, self.call.repaired = -1, True
            self._end_value()
        elif head is None:
            if step == END:
                return self.cut()
            self.cursor.move_to(self.cursor.position)
            self.state = IN_JUNK
            return GO_ON
        self.cursor.accept()
        return self._begin_value(head[0], head[2])

    cdef int _read_value(self) except -1:
        cdef int step = self.cursor.scan(self.form.in_value)
        self._add_to_value(self.cursor.take_text())
        if step != GOT:
            return WAITING if step == WAIT else self._cut_in_value()
        role = self.cursor.marker.action
        if role is VALUE_END:
            self.cursor.accept()
            self._end_value()
            self.state = BETWEEN_PARAMETERS
        elif role is CALL_END or (self.schema and (self.after_line_break or not self.framed)):
            self.cursor.kept = self.doubt_start = self.cursor.marker_start
            self.doubt_end = self.cursor.marker_end
            self.cursor.accept()
            self.state = AFTER_DOUBTFUL_END if role is CALL_END else IN_DOUBTFUL_KEY
        return GO_ON

    cdef int _read_after_doubtful_end(self) except -1:
        """It is the call's end only if the model stops there. A cut could fall there by chance."""
        cdef int step = self.cursor.expect(self.cursor.boundaries)
        if step == WAIT:
            return WAITING
        marker = self.cursor.marker
        if step == GOT and marker.action is None and marker.literal not in self.form.ends:
            self.cursor.accept()
            if marker.closes is None:  # a section's closer, not a stop token
                return GO_ON
            step, self.cursor.stopped = END, True
        if step == END and self.cursor.stopped:
            self.cursor.kept, self.call.repaired = -1, True
            self._end_value()
            return self._end_call()
        if step == GOT and marker.action is not None:
            self.problem = "a value holds the end of a call and the start of another: two may have merged"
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
        self.cursor.position, self.cursor.kept, self.state = self.doubt_start, -1, IN_VALUE
        return GO_ON

    cdef int _begin_value(self, str key, str stated_type) except -1:
        if stated_type is None:
            self.types = parameter_types(self.schema, key)
        else:
            self.types = STRING if stated_type == "true" or stated_type == "string" else NOT_STRING
        self.waiting, self.probe = None if self.types is STRING else Rope.__new__(Rope), ""
        self.framing, self.value_begun, self.framed, self.state = None, False, False, IN_VALUE
        self._write((", " if self.keys else "{") + quoted(key) + (': "' if self.waiting is None else ": "))
        self.keys.add(key)
        return GO_ON

    cdef int _add_to_value(self, str text) except -1:
        if not text:
            return 0
        if not self.value_begun:
            self.value_begun, self.framed = True, text[0] == "\n" or text[0] == "\r"
            if self.form.trim == "newline" or (self.form.trim and self.framed):
                self.framing = new_filter(TRIM_NEWLINE, False)
        self.after_line_break = text[len(text) - 1] == "\n"
        return self._add_unframed(text if self.framing is None else self.framing.push(text))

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
        self._write("}" if self.keys else "{}")
        return self.close_call() if self.problem is None else self.reject(self.problem)

    cdef inline int _write(self, str text) except -1:
        return self.cursor.assembler.add_arguments(self.call, text)
