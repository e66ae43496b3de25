"""A name in the markup, then the arguments as JSON: DeepSeek V3, Kimi K2, Mistral."""

cimport cython

from sxml._text cimport PyUnicode_Substring
from sxml.messages.dialects._cursor cimport END, GOT, OTHER, WAIT
from sxml.messages.dialects.forms._base cimport NOT_A_CALL, WAITING, Form, checked_marker, literals

from sxml.errors import SxmlError
from sxml.messages.dialects.forms.opener import Opener

cdef enum:
    IN_VALUE
    AFTER_VALUE
    IN_SLOPPY_JSON  # the machine gave up, and the text runs to the closer for repair
    IN_JUNK  # something followed the value, which therefore may have ended too early


cdef Py_ssize_t feed_until_broken(Machine machine, str text, Py_ssize_t start, Py_ssize_t end) except -1:
    """`feed`, but broken JSON only sets `machine.error`, and the index returned is where it broke."""
    cdef Py_ssize_t offset = machine.offset
    try:
        return machine.feed(text, start, end)
    except SxmlError as error:
        return min(max(start + error.offset - offset, start), end)


cdef int scan_sloppy(Reader reader, Context closer) except -1:
    """Without a closer of its own, broken JSON runs to the next call or stop token."""
    return reader.cursor.scan(reader.cursor.boundaries if closer is None else closer)


cdef class ArgumentsReader(Reader):
    cdef int read_arguments(self) except -1:
        if self.machine is None:
            self.machine = Machine.__new__(Machine)
        if self.state == IN_VALUE:
            return self.read_value()
        return self.read_closer() if self.state == AFTER_VALUE else self.read_sloppy()

    cdef int read_value(self) except -1:
        cdef Machine machine = self.machine
        cdef Py_ssize_t start, end, index, offset
        while not machine.done and machine.error is None:
            text = self.cursor.rest(&start, &end)
            if start == end:
                return self.cut() if self.cursor.tokenizer.window.final else WAITING
            offset = machine.offset
            index = feed_until_broken(machine, text, start, end)
            self.cursor.move_to(self.cursor.position + index - start)
            if machine.root_start >= 0:  # white space or a fence may come first
                start += max(machine.root_start - offset, 0)
                self.cursor.assembler.add_arguments(self.call, PyUnicode_Substring(text, start, index))
        if machine.done and self.closer is None:
            return self.close_call()
        self.state = AFTER_VALUE if machine.done else IN_SLOPPY_JSON
        return self.read_arguments()

    cdef int read_closer(self) except -1:
        cdef int step
        while True:
            step = self.cursor.expect(self.after_value)
            if step != GOT:
                break
            self.cursor.accept()
            if self.cursor.marker.literal != "```":
                return self.close_call()
        if step == OTHER:
            step = self.cursor.expect(self.cursor.boundaries)
        if step == WAIT:
            return WAITING
        if step == OTHER:
            self.state = IN_JUNK
            return self.read_sloppy()
        return self.close_call() if step == GOT or self.cursor.stopped else self.cut()

    cdef int read_sloppy(self) except -1:
        cdef int step = scan_sloppy(self, self.closer)
        self.cursor.assembler.add_arguments(self.call, self.cursor.take_text())
        if step == WAIT:
            return WAITING
        if step == END and not self.cursor.stopped:
            return self.cut()
        self.cursor.move_to(self.cursor.marker_start if self.closer is None else self.cursor.marker_end)
        return self.reject("text follows the arguments") if self.state == IN_JUNK else self.close_call()


@cython.final
cdef class NamedJsonCalls(Form):
    """An opener that holds the name, the arguments as JSON, and `end` if the format has a closer."""

    cdef object opener
    cdef Context head_ends, closer, after_value

    def __cinit__(self, opener, end=None):
        if not isinstance(opener, Opener):
            raise TypeError(f"opener is an Opener, such as Opener('<function=', '>'), not {opener!r}")
        self.opener, self.starts = opener, (opener.start,)
        if end is not None:
            self.ends = (checked_marker("end", end),)
            self.closer, self.after_value = literals([end]), literals([end, "```"])
        self.head_ends = literals(["{", "```", opener.start, end])

    cdef Reader reader(self):
        cdef NamedReader reader = NamedReader.__new__(NamedReader)
        reader.form, reader.closer, reader.after_value = self, self.closer, self.after_value
        return reader


@cython.final
@cython.internal
cdef class NamedReader(ArgumentsReader):
    cdef NamedJsonCalls form

    cdef int run(self) except -1:
        cdef int step
        if self.call is not None:
            return self.read_arguments()
        step = self.read_head(self.form.head_ends)
        if step != GOT:
            return WAITING if step == WAIT else self.cut_in_head() if step == END else NOT_A_CALL
        literal = self.cursor.marker.literal
        head = self.form.opener.read_with_end(self.cursor.take_text())
        if head is None or literal == self.form.opener.start:
            return NOT_A_CALL
        self.open_call(head[0], head[1])
        self.cursor.move_to(self.cursor.marker_start)
        if literal in self.form.ends:
            self.state = AFTER_VALUE
        return self.read_arguments()
