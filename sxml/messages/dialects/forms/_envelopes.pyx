"""Calls written as {"name": ..., "arguments": {...}}: Hermes, Mistral's arrays, Nemotron, Llama 3."""

cimport cython

from sxml.syntax._markers cimport Context
from sxml._text cimport PyUnicode_Substring, Rope, append_to
from sxml.json._machine cimport MEMBER_END, MEMBER_START, Machine
from sxml.messages.dialects._cursor cimport END, GOT, OTHER, WAIT
from sxml.messages.dialects.forms._base cimport (
    DONE, GO_ON, NOT_A_CALL, WAITING, Form, Reader, checked_marker, literals,
)
from sxml.messages.dialects.forms._json_calls cimport feed_until_broken, scan_sloppy

from json import dumps

from sxml.errors import SxmlError
from sxml.json.repair import read_json

cdef tuple ARGUMENT_KEYS = ("arguments", "parameters")
cdef tuple ENVELOPE_KEYS = (*ARGUMENT_KEYS, "name", "type", "id")

cdef enum:
    BETWEEN_OBJECTS
    IN_OBJECT
    IN_SLOPPY_JSON
    IN_JUNK


@cython.final
cdef class JsonCalls(Form):
    """`start`, one JSON object for each call (in an array or not), and `end` if the format has a closer.

    With no `start`, an object counts only where the message starts, and only once it proves to be a call.
    """

    cdef Context between, closer

    def __cinit__(self, start=None, end=None):
        if start is None:
            self.leads = ("{", "[", ";")
        else:
            self.starts, self.follows = (checked_marker("start", start),), ("{", "[", "```")
        if end is not None:
            self.ends, self.closer = (checked_marker("end", end),), literals([end])
        self.between = literals(["{", "}", "[", "]", ",", ";", "```", "```json", end])

    cdef Reader reader(self):
        cdef EnvelopeReader reader = EnvelopeReader.__new__(EnvelopeReader)
        reader.form = self
        return reader


@cython.final
@cython.internal
cdef class EnvelopeReader(Reader):
    cdef JsonCalls form
    cdef int state
    cdef bint begun, committed, in_array
    cdef Machine machine
    cdef Rope source  # the object so far
    cdef Py_ssize_t arguments_start, arguments_end, sent  # in `source`; all 0 until the arguments start

    cdef int run(self) except -1:
        cdef int result = GO_ON
        if not self.begun and self.form.leads:
            self.cursor.move_to(self.start)
        self.begun = True
        while result == GO_ON:
            if self.state == BETWEEN_OBJECTS:
                result = self._read_between()
            else:
                result = self._read_object() if self.state == IN_OBJECT else self._read_sloppy()
        return result

    cdef int _read_between(self) except -1:
        """A whole object waits here until what follows shows that it did not end too early."""
        cdef int step = self.cursor.expect(self.form.between)
        if step == GOT:
            literal = self.cursor.marker.literal
            if literal == "{":
                return self._begin_object()
            if not self.committed and (literal in self.form.ends or literal in "}]," or self.in_array):
                return NOT_A_CALL
            self.cursor.accept()
            if literal in self.form.ends or (literal == "]" and self.form.closer is None):
                return self._close_waiting()
            if literal == "[":
                self.in_array = True
            elif literal == "}" and self.call is not None:
                self.call.repaired = True
            return GO_ON
        if step == OTHER and self.call is not None:
            step = self.cursor.expect(self.cursor.boundaries)
        if step == WAIT:
            return WAITING
        if step == END and not self.cursor.stopped and (self.committed or self.form.starts):
            return self.cut()
        if not self.committed:
            return NOT_A_CALL
        if step == OTHER and self.call is not None:
            self.state = IN_JUNK
            return GO_ON
        return self._close_waiting()

    cdef int _read_object(self) except -1:
        cdef Machine machine = self.machine
        cdef Py_ssize_t start, end, index
        while not machine.done and machine.error is None:
            text = self.cursor.rest(&start, &end)
            if start == end:
                return self._cut_in_object() if self.cursor.tokenizer.window.final else WAITING
            index = feed_until_broken(machine, text, start, end)
            self.cursor.move_to(self.cursor.position + index - start)
            append_to(self.source, text, start, index)
            if self.call is not None and self.arguments_start and not self.arguments_end:
                self.cursor.assembler.add_arguments(self.call, PyUnicode_Substring(text, start, index))
                self.sent = self.source.chars.length
            if machine.error is None and machine.pause and not self._at_member():
                return NOT_A_CALL
        if machine.error is not None:
            self.state = IN_SLOPPY_JSON
            return GO_ON if self.committed or self.form.starts else NOT_A_CALL
        if self.call is None:
            if not self.committed and not (self.form.starts and _name_in(machine.value)):
                return NOT_A_CALL
            self._open(machine.value)
        if self.arguments_start and type(machine.value.get(self._arguments_key())) is not dict:
            self.call.repaired = True
        self.state = BETWEEN_OBJECTS
        if self.form.closer is None:
            self.close_call()
            return GO_ON if self.in_array else DONE
        return GO_ON

    cdef int _read_sloppy(self) except -1:
        cdef int step = scan_sloppy(self, self.form.closer)
        text = self.cursor.take_text()
        self.source.append(text, 0, len(text))
        if step == WAIT:
            return WAITING
        if step == END and not self.cursor.stopped:
            return self._cut_in_object()
        self.cursor.move_to(self.cursor.marker_start if self.form.closer is None else self.cursor.marker_end)
        if self.state == IN_JUNK:
            self.cursor.assembler.add_arguments(self.call, self._unsent())
            return self.reject("text follows the call's JSON")
        return self._repair()

    cdef int _begin_object(self) except -1:
        self._close_waiting()
        self.cursor.move_to(self.cursor.marker_start)
        self.machine, self.source = Machine.__new__(Machine), Rope.__new__(Rope)
        self.machine.pause_at_members, self.state = True, IN_OBJECT
        self.arguments_start = self.arguments_end = self.sent = 0
        return GO_ON

    cdef bint _at_member(self) except -1:
        """A member of the envelope starts or ends. False if that shows it to be some other JSON."""
        cdef Machine machine = self.machine
        if machine.member_key in ARGUMENT_KEYS:
            if machine.pause == MEMBER_START and not self.arguments_start:
                self.arguments_start = self.sent = machine.member_start
            elif machine.pause == MEMBER_END and not self.arguments_end:
                self.arguments_end = machine.member_end
        elif not self.committed and not self.form.starts and machine.member_key not in ENVELOPE_KEYS:
            return False
        if self.call is None and (machine.pause == MEMBER_END or machine.member_key != "name"):
            name = _name_in(machine.value)
            if name and not self.form.starts:
                tools = self.cursor.assembler.tools
                if not self.committed and tools and name not in tools:
                    return False
                name = name if self.arguments_start else ""
            if name:
                self._open(machine.value)
        return True

    cdef int _open(self, envelope) except -1:
        """Arguments that came before the name have waited for it."""
        call_id = envelope.get("id")
        self.committed = True
        self.open_call(_name_in(envelope), call_id if type(call_id) is str else None)
        if self.arguments_end:
            self.sent = self.arguments_end
            self.cursor.assembler.add_arguments(self.call, self.source.slice(self.arguments_start, self.sent))
        elif self.machine.done and not self.call.name:
            self.cursor.assembler.add_arguments(self.call, self._unsent())
        return 0

    cdef str _arguments_key(self):
        return "arguments" if "arguments" in self.machine.value else "parameters"

    cdef str _unsent(self):
        return self.source.slice(self.sent, self.source.chars.length)

    cdef int _close_waiting(self) except -1:
        return DONE if self.call is None else self.close_call()

    cdef int _cut_in_object(self) except -1:
        if self.call is None:
            tools = self.cursor.assembler.tools
            name = _name_in(self.machine.value)
            if not self.committed and not self.form.starts and not (tools and name in tools):
                self.cursor.cut = not self.cursor.stopped
                return NOT_A_CALL
            self.open_call(name, None)
        if not self.arguments_end:
            self.cursor.assembler.add_arguments(self.call, self._unsent() if self.arguments_start else "")
        return self.cut()

    cdef int _repair(self) except -1:
        """The rest of the calls, read as a finished text."""
        text, envelopes, problem = self.source.slice(0, self.source.chars.length), [], "it is not an object"
        try:
            envelopes = read_json("[" + text)[0] if self.in_array else [read_json(text)[0]]
        except SxmlError as error:
            problem = str(error)
        if type(envelopes) is not list or not envelopes or not all(map(_name_in, envelopes)):
            if self.call is None:
                if not self.committed and "name" not in text:
                    return NOT_A_CALL
                self.open_call("", None)
                self.sent = 0
            self.cursor.assembler.add_arguments(self.call, self._unsent())
            return self.reject(f"the call is not the JSON of a name and arguments: {problem}")
        for envelope in envelopes:
            if self.call is None:
                self.open_call(envelope["name"], None)
            arguments = envelope.get("arguments", envelope.get("parameters", {}))
            if not self.arguments_end or not self.call.size:
                self.cursor.assembler.replace_arguments(self.call, dumps(arguments, ensure_ascii=False))
            self.call.repaired = True
            self.close_call()
        return DONE


def _name_in(envelope):
    name = envelope.get("name") if type(envelope) is dict else None
    return name if type(name) is str else ""
