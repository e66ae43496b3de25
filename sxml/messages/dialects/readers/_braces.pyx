"""Gemma 4: call:name{key:<|"|>text<|"|>}, with bare keys and a token for a quote."""

cimport cython

from sxml.syntax._markers cimport Context, Marker
from sxml.messages.dialects.readers._cursor cimport END, GOT, WAIT
from sxml.messages.dialects.readers._base cimport (
    GO_ON, NOT_A_CALL, WAITING, Syntax, Reader, literals, read_opener,
)
from sxml.messages.dialects.arguments._json_text cimport escaped
from sxml.messages.dialects.arguments._literals cimport Transcoder, new_transcoder

from sxml.base.patterns import pattern
from sxml.messages.dialects.arguments.schema_types import properties_of

cdef object ENDS_IN_KEY = pattern(r"[,{]\s*\w+\s*:\s*\[?\Z")
cdef str UNCLOSED = "a string lacks its closing quote, or holds a quote, so its end is in doubt"

cdef enum:
    LONGEST_KEY = 64

cdef enum:
    IN_NAME
    IN_SYNTAX
    IN_STRING
    AFTER_QUOTE  # it closes the string only if syntax follows
    IN_JUNK


@cython.final
cdef class BraceSyntax(Syntax):
    cdef object opener
    cdef dict heads
    cdef str quote
    cdef Context head_ends, in_syntax, in_string, after_quote, closer

    def __cinit__(self, form):
        self.opener, self.quote, self.heads, end = form.opener, str(form.quote), {}, form.end
        self.head_ends = literals([Marker("{", action="}"), Marker("(", action=")"), form.opener.start, end])
        self.in_syntax, self.in_string = literals([self.quote, end]), literals([self.quote])
        self.after_quote, self.closer = literals([*",}]):", self.quote, end]), literals([end])

    cdef Reader reader(self):
        cdef BraceReader reader = BraceReader.__new__(BraceReader)
        reader.syntax = self
        return reader


@cython.final
@cython.internal
cdef class BraceReader(Reader):
    cdef BraceSyntax syntax
    cdef Transcoder transcoder
    cdef int state
    cdef Py_ssize_t string_start
    cdef bint holds_odd_quotes, holds_key  # of the open string, which then may have run into the next

    cdef int run(self) except -1:
        cdef int result = GO_ON
        while result == GO_ON:
            if self.state == IN_STRING:
                result = self._read_string()
            elif self.state == IN_NAME:
                result = self._read_name()
            else:
                result = self._read_after_quote() if self.state == AFTER_QUOTE else self._read_syntax()
        return result

    cdef int _read_name(self) except -1:
        cdef int step = self.read_head(self.syntax.head_ends)
        if step != GOT:
            return WAITING if step == WAIT else self.cut_in_head() if step == END else NOT_A_CALL
        head = read_opener(self.syntax.opener, self.syntax.heads, self.cursor.take_text())
        closer = self.cursor.marker.action
        if head is None or closer is None:
            return NOT_A_CALL
        self.cursor.accept()
        self.open_call(head[0], head[1])
        self.transcoder, self.state = new_transcoder(False, closer), IN_SYNTAX
        self.transcoder.repaired = closer != "}"
        return GO_ON

    cdef int _read_syntax(self) except -1:
        cdef Transcoder transcoder = self.transcoder
        cdef Context ends = self.syntax.in_syntax if self.state == IN_SYNTAX else self.syntax.closer
        cdef int step = self.cursor.scan(ends)
        self._write(self._transcode(self.cursor.take_text()))
        if step == WAIT:
            return WAITING
        if step == END:
            self._write(transcoder.take_word())
        if step == END and not (self.cursor.stopped and transcoder.done and transcoder.problem is None):
            return self.cut()
        self.cursor.accept()
        if step == GOT and self.cursor.marker.literal == self.syntax.quote:
            return self._at_quote()
        if transcoder.problem is not None or not transcoder.done:
            self._write(transcoder.take_word())
            return self.reject(transcoder.problem or "the call ends before its arguments do")
        self.call.repaired = transcoder.repaired
        return self.close_call()

    cdef int _at_quote(self) except -1:
        cdef Transcoder transcoder = self.transcoder
        cdef bint in_word = transcoder.word.chars.length > 0
        if transcoder.quote or transcoder.done or transcoder.has_item or (in_word and transcoder.in_key):
            transcoder.problem = transcoder.problem or "a string starts in the wrong place"
        if transcoder.problem is not None:
            self._write(transcoder.take_word())
            self.state = IN_JUNK
        elif in_word:
            transcoder.end_word_as_string()
        else:
            transcoder.begin_string()
            self.state, self.string_start = IN_STRING, self.cursor.position
        self._write(transcoder.take())
        return GO_ON

    cdef int _read_string(self) except -1:
        cdef int step = self.cursor.scan(self.syntax.in_string)
        self.add(self.cursor.take_text())
        if step != GOT:
            return self.wait_in_text(self.syntax.in_string) if step == WAIT else self.cut()
        self.cursor.accept()
        self.state = AFTER_QUOTE
        return GO_ON

    cdef int _read_after_quote(self) except -1:
        cdef int step = self.read_head(self.syntax.after_quote)
        if step == WAIT:
            return WAITING
        literal = self.cursor.marker.literal if step == GOT else self.syntax.quote
        cdef Py_ssize_t end = self.cursor.marker_start if step == GOT else self.cursor.position
        gap = self.cursor.tokenizer.slice(self.cursor.position, end).strip()
        self.cursor.move_to(self.cursor.position)
        if literal == self.syntax.quote or (gap and not (literal == ":" and self._may_be_key(gap))):
            end = self.cursor.position - len(self.syntax.quote)
            self.holds_odd_quotes = not self.holds_odd_quotes
            if ENDS_IN_KEY.search(self.cursor.written.slice(max(end - LONGEST_KEY, self.string_start), end)):
                self.holds_key = True
            self._write(escaped(self.syntax.quote))
            self.state = IN_STRING
            return GO_ON
        if self.holds_odd_quotes or self.holds_key:
            self.transcoder.problem, self.state = UNCLOSED, IN_JUNK
            return GO_ON
        self._write('"')
        if gap:  # the next key, with no comma before it
            self.transcoder.feed(",", 0, 1)
            self.transcoder.repaired = True
        self.state = IN_SYNTAX
        return GO_ON

    cdef bint _may_be_key(self, str word) except -1:
        tools = self.cursor.assembler.tools
        schema = tools.schema(self.call.name) if tools and len(self.transcoder.closers) == 1 else None
        return word in properties_of(schema) if schema else word.isidentifier()

    cdef str _transcode(self, str text):
        """What the transcoder cannot take is kept as written."""
        rest = text[self.transcoder.feed(text, 0, len(text)):]
        if self.transcoder.problem is None and rest.strip():
            self.transcoder.problem = "text follows the arguments"
        if self.transcoder.problem is not None:
            rest = self.transcoder.take_word() + rest
        return self.transcoder.take() + rest

    cdef int add(self, str text) except -1:
        return self._write(escaped(text))

    cdef inline int _write(self, str text) except -1:
        return self.cursor.assembler.add_arguments(self.call, text)
