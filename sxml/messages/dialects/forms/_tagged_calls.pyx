"""Calls with a tag for each argument: Qwen XML, GLM, DSML, Kimi K3, <invoke>.

Values are not escaped, so a marker inside one is in doubt: it may be markup, or the value's own text. What
follows the marker decides, and `Lookahead` decides where that is not enough. When the call ends, every value
that held a marker is checked for a second reading.
"""

cimport cython

from sxml.syntax._markers cimport Context, Marker
from sxml._text cimport char_at
from sxml.messages.dialects._cursor cimport END, GOT, OTHER, WAIT, Cursor
from sxml.messages.dialects.forms._base cimport (
    DONE, GO_ON, NOT_A_CALL, WAITING, Form, Reader, checked_marker, checked_opener, literals, read_opener,
)
from sxml.messages.dialects.forms._tagged_value cimport ValueWriter

from sxml.messages.dialects.forms.readings import DoubtfulValue, SecondReadings
from sxml.messages.dialects.forms.schema_types import NOT_STRING, STRING, parameter_types, properties_of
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
    AFTER_CALL_END
    IN_DOUBTFUL_KEY  # a parameter opens: perhaps the value's closer is missing
    AFTER_DOUBTFUL_END  # likewise for the call's end
    LOOKING_AHEAD

cdef enum:
    SHORTEST_CLOSER = 4

cdef str PARAMETER = "parameter", VALUE_END = "value end", CALL_END = "call end", OUTER_END = "outer end"
cdef str CALL = "call", VALUE = "value", KEY_END = "key end"
cdef str TANGLED = "the values hold so much of the call's own markup that their ends are in doubt"


@cython.final
cdef class TaggedCalls(Form):
    """`call`, then `parameter`, a value and `parameter_end` for each argument, then `call_end`.

    `trim="newline"` removes one line break from each end of a value, and `"paired"` does so only if the
    value starts with one. `value_start` is a marker between the parameter's opener and its value.
    `outer_end` is the enclosing section's closer, for models that skip `call_end`; or `call_end` itself, if
    the call's own markers are its wrapper.
    """

    cdef object call, parameter, readings
    cdef dict call_heads, parameter_heads
    cdef bint trims_always, trims_paired, has_name_end, may_close_itself, is_own_wrapper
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
        self.is_own_wrapper = outer_end == call_end
        outer = value = None
        if outer_end is not None and not self.is_own_wrapper:
            outer = Marker(checked_marker("outer_end", outer_end), action=OUTER_END)
        calls, key_end = Marker(call.start, action=CALL), Marker(parameter.end, action=KEY_END)
        value_end = Marker(checked_marker("parameter_end", parameter_end), action=VALUE_END)
        self.between, self.closers = literals([opens, closes, outer]), literals([closes, outer])
        self.name_ends = literals([calls, *([call.end] if call.end else [opens, closes])])
        self.key_ends = literals([opens, closes, value_end, key_end])
        if value_start is not None:
            value = Marker(checked_marker("value_start", value_start), action=VALUE)
            self.before_value = literals([opens, closes, key_end, value])
        self.in_value = literals([calls, opens, closes, value_end, value])
        self.inner = tuple(filter(None, (parameter.start, parameter.end, value_start, parameter_end)))
        self.value_markers = ((value_start or parameter.start, parameter_end),)
        self.readings = SecondReadings(call.start, call_end, parameter, parameter_end, value_start)

    cdef Reader reader(self):
        cdef TaggedReader reader = TaggedReader.__new__(TaggedReader)
        reader.form = self
        return reader


@cython.internal
cdef class KeyReader(Reader):
    cdef TaggedCalls form
    cdef int state
    cdef tuple key_head  # what `Opener.read` made of the last key, or None if it was no key
    cdef bint key_closes_itself

    @cython.final
    cdef int read_key(self) except -1:
        """Read on from a parameter's opener, and return a Step."""
        cdef int step = self.read_head(self.form.key_ends)
        self.key_head, self.key_closes_itself = None, False
        if step == GOT and self.cursor.marker.action is KEY_END:
            text = self.cursor.tokenizer.slice(self.cursor.position, self.cursor.marker_start)
            self.key_head = read_opener(self.form.parameter, self.form.parameter_heads, text)
            self.key_closes_itself = self.form.may_close_itself and text.endswith("/")
        return step

    @cython.final
    cdef inline bint key_opens_value(self) noexcept:
        return self.key_head is not None and not self.key_closes_itself and self.form.before_value is None


@cython.final
@cython.internal
cdef class Lookahead(KeyReader):
    """Looks for a value's closer that no opener ahead accounts for. The open value then runs on to it."""

    cdef Py_ssize_t open_values, open_calls
    cdef bint stops_at_call
    cdef Py_ssize_t closer_start
    cdef set keys  # those that it passed

    cdef int run(self) except -1:
        """Returns a Step: GOT for such a closer, and OTHER if the call ends without one."""
        cdef Cursor cursor = self.cursor
        cdef int step
        while True:
            if self.state == IN_VALUE:
                step = cursor.scan(self.form.in_value)
                if step != GOT:
                    return step
                if self.stops_at_call and cursor.marker.action is CALL:
                    return OTHER
                self._count_marker()
                continue
            if self.state == IN_KEY:
                step = self.read_key()
            elif self.state == AFTER_VALUE_END:
                step = cursor.expect(self.form.between)
            else:
                step = cursor.expect(cursor.boundaries)
            if step == WAIT:
                return WAIT
            if self.state == AFTER_VALUE_END and step != OTHER:
                return GOT
            if self.state == AFTER_CALL_END and (step == GOT or self.form.is_own_wrapper):
                return OTHER
            if self.state == IN_KEY and self.key_head is not None:
                self.keys.add(self.key_head[0])
                self.open_values += self.key_opens_value()
            cursor.move_to(cursor.position)
            self.state = IN_VALUE

    cdef int _count_marker(self) except -1:
        role = self.cursor.marker.action
        self.cursor.accept()
        if role is PARAMETER:
            self.state = IN_KEY
        elif role is VALUE:
            self.open_values += 1
        elif role is CALL:
            self.open_calls += 1
        elif role is VALUE_END and self.open_values:
            self.open_values -= 1
        elif role is VALUE_END:
            self.state, self.closer_start = AFTER_VALUE_END, self.cursor.marker_start
        elif self.open_calls:
            self.open_calls -= 1
        else:
            self.state = AFTER_CALL_END
        return 0


@cython.final
@cython.internal
cdef class TaggedReader(KeyReader):
    cdef tuple head
    cdef object schema
    cdef set keys
    cdef str problem  # why the call cannot be trusted, however it ends
    cdef list doubtful  # its values that held markers or lacked their closer

    cdef ValueWriter value  # None between values
    cdef str key
    cdef Py_ssize_t value_start
    cdef bint holds_marker, lacks_opener
    cdef bint key_starts_line
    cdef Py_ssize_t open_values, open_calls  # the openers that the value holds, less its closers
    cdef Py_ssize_t doubt_start, doubt_end  # the marker in doubt
    cdef str doubt  # its role

    cdef Lookahead lookahead
    cdef int state_before_lookahead

    cdef int run(self) except -1:
        cdef int result = GO_ON
        while result == GO_ON:
            if self.state == IN_VALUE:
                result = self._read_value()
            elif self.state == IN_NAME:
                result = self._read_name()
            elif self.state == BETWEEN_PARAMETERS:
                result = self._read_between()
            elif self.state == IN_KEY:
                result = self._read_key()
            elif self.state == BEFORE_VALUE:
                result = self._read_before_value()
            elif self.state == AFTER_VALUE_END:
                result = self._read_after_value_end()
            elif self.state == AFTER_CALL_END:
                result = self._read_after_call_end()
            elif self.state == IN_DOUBTFUL_KEY:
                result = self._read_doubtful_key()
            elif self.state == AFTER_DOUBTFUL_END:
                result = self._read_after_doubtful_end()
            else:
                result = self._read_junk() if self.state == IN_JUNK else self._read_ahead()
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
            return self.cut_in_head() if step == END else NOT_A_CALL
        if not self.form.is_own_wrapper and self.is_example(head[0]):
            return NOT_A_CALL
        self.cursor.move_to(self.cursor.marker_end if self.form.has_name_end else self.cursor.marker_start)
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
        """The cursor has got a parameter's opener, the call's end or its wrapper's."""
        role = self.cursor.marker.action
        self.key_starts_line = self._character_at(self.cursor.marker_start - 1) == "\n"
        if role is not OUTER_END:
            self.cursor.accept()
        if role is CALL_END and not self.form.is_own_wrapper:
            return self._enter(AFTER_CALL_END)
        self._end_value(False)
        return self._enter(IN_KEY) if role is PARAMETER else self._end_call()

    cdef int _read_key(self) except -1:
        if self.read_key() == WAIT:
            return WAITING
        if self.key_head is None or self.key_closes_itself:
            self.cursor.move_to(self.cursor.position)
            return self._enter(IN_JUNK)
        self.cursor.accept()
        return self._begin_value()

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
        self.lacks_opener = role is None
        if role is None and self.value.on_own_line and self._character_at(self.cursor.position) == "\n":
            self.cursor.move_to(self.cursor.position + 1)
        self.value_start = self.cursor.position
        return self._enter(BEFORE_VALUE if role is KEY_END else IN_VALUE)

    cdef int _read_value(self) except -1:
        cdef Cursor cursor = self.cursor
        cdef int step = cursor.scan(self.form.in_value)
        if cursor.marker_start > cursor.position:
            self.value.add(cursor.take_text())
        if step == WAIT:
            cursor.wait(self.value, self.form.in_value)
            return WAITING
        if step == END:
            self.value.cut()
            return self.cut()
        role = self.doubt = <str>cursor.marker.action
        cursor.kept = self.doubt_start = cursor.marker_start
        self.doubt_end = cursor.marker_end
        cursor.accept()
        if role is VALUE_END or role is PARAMETER:
            return self._enter(AFTER_VALUE_END if role is VALUE_END else IN_DOUBTFUL_KEY)
        if role is CALL_END and not self.open_calls:
            return self._enter(AFTER_DOUBTFUL_END)
        self.open_values += role is VALUE
        self.open_calls += (role is CALL) - (role is CALL_END)
        return self._resume_value(self.doubt_end)

    cdef int _read_after_value_end(self) except -1:
        """A closer ends the value only if a separator follows, and no opener in the value claims it."""
        cdef int step = self.cursor.expect(self.form.between)
        if step == WAIT:
            return WAITING
        if step == OTHER:
            return self._resume_value(self.doubt_end)
        if step == GOT:
            return self._look_ahead(0) if self.open_values else self._take_separator()
        self._end_value(False)
        # Agents stop the model at "</function". Anything shorter leaves open whether parameters follow.
        closer, self.cursor.position = self.form.ends[0], self.cursor.marker_start
        is_closer = self.cursor.take_to_end() == closer[:len(closer) - 1] and len(closer) > SHORTEST_CLOSER
        return self._end_call() if is_closer and self.cursor.stopped and not self.open_calls else self.cut()

    cdef int _read_after_call_end(self) except -1:
        """The call is done when its wrapper closes, the next call opens, or the model stops."""
        cdef int step = self.cursor.expect(self.cursor.boundaries)
        if step == WAIT:
            return WAITING
        if step == END:
            return self._end_with_the_text()
        if self.value is not None and (step == OTHER or self.cursor.marker.literal == self.form.ends[0]):
            return self._look_ahead(0)
        self._end_value(False)
        return self._end_call()

    cdef int _end_with_the_text(self) except -1:
        cdef Cursor cursor = self.cursor
        cdef bint is_cut = not cursor.stopped and cursor.finished_cut
        if not cursor.stopped and cursor.wrapper_end is not None:
            is_cut = cursor.wrapper_end not in cursor.written.slice(cursor.position, cursor.tokenizer.total)
        self._end_value(False)
        if not is_cut:
            return self._end_call()
        cursor.assembler.cut_call(self.call)
        cursor.cut = cursor.stumbled = True
        return DONE

    cdef int _read_doubtful_key(self) except -1:
        if self.read_key() == WAIT:
            return WAITING
        if self.key_head is not None and not self.key_closes_itself and self._is_awaited(self.key_head[0]):
            self.cursor.accept()
            return self._look_ahead(self.key_opens_value())
        self.open_values += self.key_opens_value()
        return self._resume_value(self.doubt_end)

    cdef bint _is_awaited(self, str key) except -1:
        """Whether a parameter that opens inside a value may be the call's next."""
        if key in self.keys or self.open_values or self.open_calls:
            return False
        if not self.schema:
            return self.value.after_line_break
        has_own_line = self.value.after_line_break or self.form.before_value is not None
        return has_own_line and key in properties_of(self.schema)

    cdef int _look_ahead(self, Py_ssize_t open_values) except -1:
        cdef Lookahead ahead = Lookahead.__new__(Lookahead)
        ahead.form, ahead.cursor, ahead.start = self.form, self.cursor, self.cursor.position
        ahead.state, ahead.keys, ahead.stops_at_call = IN_VALUE, set(), self.state == AFTER_CALL_END
        ahead.open_values, ahead.open_calls = open_values, self.open_calls
        self.lookahead, self.state_before_lookahead = ahead, self.state
        if self.cursor.may_read_ahead():
            return self._enter(LOOKING_AHEAD)
        self.problem = TANGLED
        return self._end_doubt(OTHER)

    cdef int _read_ahead(self) except -1:
        cdef int step = self.lookahead.run()
        if step == WAIT:
            return WAITING
        self.cursor.reread += self.cursor.marker_start - self.lookahead.start
        if step == GOT:
            self.open_calls = self.lookahead.open_calls
            return self._resume_value(self.lookahead.closer_start)
        if step == END and self.cursor.finished_cut and self.state_before_lookahead != AFTER_CALL_END:
            return self._resume_value(self.cursor.tokenizer.total)
        return self._end_doubt(step)

    cdef int _end_doubt(self, int step) except -1:
        """No closer is left over, so the marker in doubt is markup."""
        self.cursor.move_to(self.lookahead.start)
        if self.state_before_lookahead == AFTER_VALUE_END:
            self.cursor.expect(self.form.between)
            return self._take_separator()
        if self.state_before_lookahead == AFTER_CALL_END:
            if step == END:
                return self._end_with_the_text()
            self._end_value(False)
            return self._end_call()
        if self.key_head[0] in self.lookahead.keys:  # the real parameter comes later
            self.open_values += self.key_opens_value()
            return self._resume_value(self.doubt_end)
        self._end_value(True)
        return self._begin_value()

    cdef int _read_after_doubtful_end(self) except -1:
        """It is the call's end only if the model stops there. A cut could fall there by chance."""
        cdef int step = self.cursor.expect(self.cursor.boundaries)
        if step == WAIT:
            return WAITING
        marker = self.cursor.marker
        is_stop = self.cursor.model_stopped() if step == END else step == GOT and marker.closes is not None
        is_in_place = self.value.after_line_break or not self.value.framed
        if is_stop and (is_in_place or self.cursor.position > self.doubt_end):
            self._end_value(True)
            return self._end_call()
        if step == GOT and marker.action is None and not is_stop and marker.literal != self.form.ends[0]:
            self.cursor.accept()  # a section's closer
            return GO_ON
        return self._resume_value(self.doubt_end)

    cdef int _read_junk(self) except -1:
        cdef int step = self.cursor.scan(self.form.closers)
        self.add(self.cursor.take_text())
        if step != GOT:
            return WAITING if step == WAIT else self.cut()
        is_own = self.cursor.marker.action is CALL_END
        self.cursor.move_to(self.cursor.marker_end if is_own else self.cursor.marker_start)
        return self.reject("the call holds text that is not a parameter")

    cdef int _resume_value(self, Py_ssize_t position) except -1:
        """The marker in doubt is the value's own text, and so is all up to `position`."""
        self.cursor.move_to(position)
        self.cursor.position, self.cursor.kept = self.doubt_start, -1
        self.holds_marker = True
        if self.doubt is VALUE_END and self.open_values:
            self.open_values -= 1
        return self._enter(IN_VALUE)

    cdef int _begin_value(self) except -1:
        key, stated_type = self.key_head[0], self.key_head[2]
        if stated_type is None:
            types = parameter_types(self.schema, key)
        else:
            types = STRING if stated_type == "true" or stated_type == "string" else NOT_STRING
        if key in self.keys:
            self.problem = f"the parameter {key[:100]!r} is given twice, or a value holds its markup"
        self.value = ValueWriter.__new__(ValueWriter)
        self.value.trims_always, self.value.trims_paired = self.form.trims_always, self.form.trims_paired
        self.value.on_own_line = self.key_starts_line
        self.value.begin(self.cursor.assembler, self.call, key, types)
        self.keys.add(key)
        self.key, self.value_start = key, self.cursor.position
        self.holds_marker = self.open_values = self.open_calls = 0
        return self._enter(IN_VALUE if self.form.before_value is None else BEFORE_VALUE)

    cdef int _end_value(self, bint lacks_closer) except -1:
        """It ends at the marker in doubt."""
        self.cursor.kept = -1
        if self.value is None:
            return 0
        if not self.value.end(lacks_closer):
            self.problem = f"the JSON of the parameter {self.key[:100]!r} is broken"
        if self.holds_marker or self.lacks_opener or lacks_closer:
            text = self.cursor.written.slice(self.value_start, self.doubt_start)
            if self.doubtful is None:
                self.doubtful = []
            value = DoubtfulValue(self.key, text, self.value.framed, self.lacks_opener, lacks_closer)
            self.doubtful.append(value)
        self.call.repaired, self.value = self.call.repaired or lacks_closer, None
        return 0

    cdef int _end_call(self) except -1:
        if self.problem is None and self.doubtful is not None:
            self.problem = self.form.readings.problem(self.doubtful, self.keys, self.schema)
        if self.problem is not None:  # its JSON stays open, so that a client that joins deltas cannot run it
            return self.reject(self.problem)
        self.add("}" if self.keys else "{}")
        return self.close_call()

    cdef inline Py_UCS4 _character_at(self, Py_ssize_t position) noexcept:
        return char_at(&self.cursor.written.chars, position)

    cdef inline int _enter(self, int state) noexcept:
        self.state = state
        return GO_ON
