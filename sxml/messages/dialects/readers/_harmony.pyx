"""gpt-oss: a header, in which a channel and a recipient come in either order, decides what the body is."""

cimport cython

from sxml.syntax._markers cimport Context
from sxml.messages.dialects.readers._cursor cimport END, GOT, OTHER, WAIT
from sxml.messages.dialects.readers._base cimport (
    CONTENT_FOLLOWS, LONGEST_HEAD, NOT_A_CALL, REASONING_FOLLOWS, WAITING, Syntax, Reader, literals,
)
from sxml.messages.dialects.readers._named_json cimport ArgumentsReader

from sxml.base.patterns import pattern
from sxml.errors import ParseError

cdef object CHANNELS = pattern(r"<\|channel\|>\s*([a-z]\w*+|)")
cdef object RECIPIENT = pattern(r"(?<![\w=])(?:to=(?!assistant\b|user\b)|(?=functions\.\w))([^\s<]+)")
cdef object HEADER_WORDS = pattern(
    r"(?:\s*+(?:<\|(?:start|channel|constrain)\|>|\bto=[^\s<]*"
    r"|\b(?:assistant|analysis|commentary|final|json)\b))+"
)
cdef object START_OF_WORD = pattern(r"\s*(?:<\|?)?[a-z]{0,9}\|?")
cdef object STARTS_WITH_RECIPIENT = pattern(
    r"to=(?:[^\s<]++\s*+(?:json\s*+)?<(?:\|[cm]|\|?\Z)|functions\.\S*\s*\Z)"
)

cdef enum:
    MOST_KNOWN_HEADERS = 512

cdef tuple OWN = ("analysis", "commentary", "final")
cdef str FUNCTIONS = "functions."


@cython.final
cdef class HarmonySyntax(Syntax):
    cdef Context header_ends
    cdef dict headers

    def __cinit__(self, form):
        self.headers, self.header_ends = {}, literals(["<|message|>", "<|end|>", "<|start|>"])

    cdef Reader reader(self):
        cdef HarmonyReader reader = HarmonyReader.__new__(HarmonyReader)
        reader.syntax = self
        return reader


@cython.final
@cython.internal
cdef class HarmonyReader(ArgumentsReader):
    cdef HarmonySyntax syntax
    cdef bint begun, is_built_in, may_be_prose

    cdef int run(self) except -1:
        cdef int step
        if self.call is not None:
            return self._skip_built_in() if self.is_built_in else self.read_arguments()
        if not self.begun:
            self.cursor.move_to(self.start + 1)
            self.cursor.position, self.begun = self.start, True
            self.may_be_prose = self.cursor.tokenizer.slice(self.start, self.start + 1) == "t"
        ends = self.syntax.header_ends
        step = self.read_head(ends) if self.may_be_prose else self.cursor.scan(ends)
        if step == WAIT or step == OTHER:
            return WAITING if step == WAIT else NOT_A_CALL
        header = self.cursor.take_text()
        is_whole = step == GOT and self.cursor.marker.literal == "<|message|>"
        if self.may_be_prose and not STARTS_WITH_RECIPIENT.match(header + "<|m" if is_whole else header):
            return NOT_A_CALL
        self.cursor.kept = -1
        channel, recipient, stray_text = self._fields(header)
        if not is_whole:
            return self._recover(header, channel, recipient, step == END)
        self.cursor.accept()
        self.cursor.assembler.add_reasoning(stray_text)
        tools = self.cursor.assembler.tools
        if recipient is None and tools and channel != "final":  # the tool's name may stand as a channel
            names = [name for name in CHANNELS.findall(header) if name in tools and name not in OWN]
            recipient = names[0] if names else None
        if recipient is not None:
            return self._begin_call(recipient)
        self.cursor.assembler.in_commentary = channel == "commentary"
        return REASONING_FOLLOWS if channel == "analysis" else CONTENT_FOLLOWS

    cdef tuple _fields(self, str header):
        """The channel, the recipient, and any sentence that strayed into the header."""
        cdef tuple fields = self.syntax.headers.get(header)
        if fields is None:
            channels, recipient = CHANNELS.findall(header), RECIPIENT.search(header)
            stray_text = HEADER_WORDS.sub("", " ".join(header.split()))
            fields = (
                channels.pop() if channels else "final",
                recipient and recipient[1],
                stray_text if len(stray_text.split()) > 2 else "",
            )
            if len(self.syntax.headers) >= MOST_KNOWN_HEADERS:
                self.syntax.headers.clear()
            if len(header) <= LONGEST_HEAD:
                self.syntax.headers[header] = fields
        return fields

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
        if step == END and not self.cursor.stopped:
            return self.cut()
        self.cursor.move_to(self.cursor.marker_start)
        return self.reject(f"{self.call.name[:100]!r} is a built-in tool, not one of the functions")

    cdef int _recover(self, str header, str channel, recipient, bint at_end) except -1:
        """The header never ended. What is in it besides a header's words is the body."""
        cdef Py_ssize_t body = HEADER_WORDS.match(header).end()
        cdef bint is_cut = at_end and (
            START_OF_WORD.fullmatch(header, body)
            or (not self.cursor.stopped and len(header[body:].split()) <= 1)
        )
        self.cursor.move_to(self.cursor.marker_start)
        if recipient is not None:
            self.open_call(recipient.removeprefix(FUNCTIONS), None)
            if is_cut:
                return self.cut()
            self.cursor.assembler.add_arguments(self.call, header[body:])
            return self.reject("the call's header has no <|message|>")
        if is_cut:
            self.cursor.cut = True
            if START_OF_WORD.fullmatch(header, body):
                body = len(header)
        else:
            message = f"the message header at offset {self.start} has no <|message|>"
            self.cursor.assembler.add_error(ParseError(message, "malformed_header", self.start))
        self.cursor.position = self.start + body
        return CONTENT_FOLLOWS if channel == "final" else REASONING_FOLLOWS
