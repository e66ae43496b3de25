"""Gemma 4: call:name{key:<|"|>text<|"|>}, with bare keys and a token for a quote."""

cimport cython

from sxml.syntax._markers cimport Context, Marker
from sxml.messages.dialects._cursor cimport END, GOT, WAIT
from sxml.messages.dialects.forms._base cimport NOT_A_CALL, WAITING, Form, Reader, checked_marker, literals
from sxml.messages.dialects.forms._json_text cimport escaped
from sxml.messages.dialects.forms._literals cimport Transcoder, new_transcoder


@cython.final
cdef class BraceCalls(Form):
    """An opener that holds the name, an object with bare keys and strings between `quote`s, and `end`."""

    cdef object opener
    cdef Context head_ends, in_syntax, in_string

    def __cinit__(self, opener, end, quote):
        self.opener, self.starts, self.ends = opener, (opener.start,), (checked_marker("end", end),)
        self.head_ends = literals([Marker("{", action=True), opener.start, end])
        self.in_syntax = literals([Marker(checked_marker("quote", quote), action=True), end])
        cdef Marker closing_quote = Marker(quote)
        closing_quote.follow, closing_quote.may_end_input = literals([",", "}", "]", ":", end]), True
        self.in_string = literals([closing_quote])

    cdef Reader reader(self):
        cdef BraceReader reader = BraceReader.__new__(BraceReader)
        reader.form = self
        return reader


@cython.final
@cython.internal
cdef class BraceReader(Reader):
    cdef BraceCalls form
    cdef Transcoder transcoder
    cdef bint in_string

    cdef int run(self) except -1:
        cdef int step
        if self.call is None:
            step = self.read_head(self.form.head_ends)
            if step != GOT:
                return WAITING if step == WAIT else self.cut_in_head() if step == END else NOT_A_CALL
            head = self.form.opener.read(self.cursor.take_text())
            if head is None or self.cursor.marker.action is None:
                return NOT_A_CALL
            self.cursor.accept()
            self.open_call(head[0], head[1])
            self.transcoder = new_transcoder(False)
        while True:
            step = self.cursor.scan(self.form.in_string if self.in_string else self.form.in_syntax)
            text = self.cursor.take_text()
            self._write(escaped(text) if self.in_string else self._transcode(text))
            if step == WAIT:
                return WAITING
            if step == END and not (self.cursor.stopped and self.transcoder.done):
                return self.cut()
            self.cursor.accept()
            if step == GOT and self.in_string:
                self.in_string = False
                self._write('"')
            elif step == GOT and self.cursor.marker.action is not None:
                self._begin_string()
            elif self.transcoder.problem is None and self.transcoder.done:
                return self.close_call()
            else:
                return self.reject(self.transcoder.problem or "the call ends before its arguments do")

    cdef int _begin_string(self) except -1:
        if self.transcoder.quote or self.transcoder.done:
            self.transcoder.problem = "a string starts in the wrong place"
        self.transcoder.begin_string()
        self.in_string = True
        return self._write(self.transcoder.take())

    cdef str _transcode(self, str text):
        """What the transcoder cannot take is kept as written."""
        rest = text[self.transcoder.feed(text, 0, len(text)):]
        if self.transcoder.problem is None and rest.strip():
            self.transcoder.problem = "text follows the arguments"
        return self.transcoder.take() + rest

    cdef inline int _write(self, str text) except -1:
        return self.cursor.assembler.add_arguments(self.call, text)
