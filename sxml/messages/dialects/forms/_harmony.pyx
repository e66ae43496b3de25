"""gpt-oss: a header, in which a channel and a recipient come in either order, decides what the body is."""

cimport cython

from sxml.syntax._markers cimport Context
from sxml.messages.dialects._cursor cimport END, GOT, WAIT
from sxml.messages.dialects.forms._base cimport (
    CONTENT_FOLLOWS, NOT_A_CALL, REASONING_FOLLOWS, WAITING, Form, Reader, literals,
)
from sxml.messages.dialects.forms._json_calls cimport ArgumentsReader

import re

from sxml.errors import ParseError

cdef object CHANNELS = re.compile(r"<\|channel\|>\s*([a-z]*)").findall
cdef object RECIPIENT = re.compile(r"(?<![\w=])to=(?!assistant\b|user\b)([^\s<]+)").search
cdef object WELL_FORMED = re.compile(
    r"(?:\s*+(?:<\|(?:start|channel|constrain)\|>|to=[^\s<]*"
    r"|(?:assistant|analysis|commentary|final|json)\b))*"
).match
cdef str FUNCTIONS = "functions."


@cython.final
cdef class HarmonyMessages(Form):
    """The messages of one turn in OpenAI's harmony format."""

    cdef Context header_ends

    def __cinit__(self):
        self.leads = ("<|start|>", "<|channel|>", "<|constrain|>", "to=")
        self.starts, self.interrupts = ("<|start|>assistant", "<|channel|>final<|message|>"), True
        self.header_ends = literals(["<|message|>", "<|end|>", "<|start|>"])

    cdef Reader reader(self):
        cdef HarmonyReader reader = HarmonyReader.__new__(HarmonyReader)
        reader.form = self
        return reader


@cython.final
@cython.internal
cdef class HarmonyReader(ArgumentsReader):
    cdef HarmonyMessages form
    cdef bint begun, is_built_in

    cdef int run(self) except -1:
        cdef int step
        if self.call is not None:
            return self._skip_built_in() if self.is_built_in else self.read_arguments()
        if not self.begun:
            self.cursor.move_to(self.start + 1)
            self.cursor.position, self.begun = self.start, True
        step = self.cursor.scan(self.form.header_ends)
        if step == WAIT:
            return WAITING
        header = self.cursor.take_text()
        if "<|" not in header and step == END:
            return NOT_A_CALL
        self.cursor.kept = -1
        channels, recipient = CHANNELS(header), RECIPIENT(header)
        channel = channels.pop() if channels else "final"
        if step == GOT and self.cursor.marker.literal == "<|message|>":
            self.cursor.accept()
            if recipient is not None:
                return self._begin_call(recipient[1])
            return REASONING_FOLLOWS if channel == "analysis" else CONTENT_FOLLOWS
        return self._recover(header, channel, recipient, step == END)

    cdef int _begin_call(self, str recipient) except -1:
        tools = self.cursor.assembler.tools
        self.is_built_in = not recipient.startswith(FUNCTIONS) and not (tools and recipient in tools)
        self.open_call(recipient.removeprefix(FUNCTIONS), None)
        return self.run()

    cdef int _skip_built_in(self) except -1:
        cdef int step = self.cursor.scan(self.cursor.boundaries)
        self.cursor.assembler.add_arguments(self.call, self.cursor.take_text())
        if step == WAIT:
            return WAITING
        self.cursor.move_to(self.cursor.marker_start)
        return self.reject(f"{self.call.name[:100]!r} is a built-in tool, not one of the functions")

    cdef int _recover(self, str header, str channel, recipient, bint at_end) except -1:
        """The header never ended. What is in it besides a header's words is the body."""
        cdef Py_ssize_t body = WELL_FORMED(header).end()
        if at_end and (not self.cursor.stopped and len(header[body:].split()) <= 1 or body == len(header)):
            if recipient is not None:
                self.open_call(recipient[1].removeprefix(FUNCTIONS), None)
                return self.cut()
            self.cursor.cut, body = True, len(header)
        else:
            message = f"the message header at offset {self.start} has no <|message|>"
            self.cursor.assembler.add_error(ParseError(message, "malformed_header", self.start))
        self.cursor.move_to(self.cursor.marker_start)
        self.cursor.position = self.start + body
        return CONTENT_FOLLOWS if channel == "final" else REASONING_FOLLOWS
