"""Markers around a group of calls."""

cimport cython

from sxml.syntax._markers cimport Context, Marker
from sxml.messages.dialects._cursor cimport END, GOT, OTHER, WAIT
from sxml.messages.dialects.forms._base cimport (
    DONE, GO_ON, NOT_A_CALL, WAITING, Attempt, Form, Reader, checked_marker, literals, new_attempt,
)

import re

cdef object ONLY_MARKUP = re.compile(r"(?:[\W_]*?<[^<>\s]*+>)*+[\W_]*+").fullmatch

cdef enum:
    BETWEEN_CALLS
    IN_NOISE  # text follows a call: it is inside the section if the section goes on after it
    IN_CALL
    IN_MALFORMED_CALL
    AFTER_NO_CALLS


def opener_markers(forms, *, leads=False):
    """One marker for each opener, whose action is the forms that may start with it."""
    by_literal = {}
    for form in forms:
        for literal in form.leads if leads else form.starts:
            by_literal.setdefault(literal, []).append(form)
    return [Marker(literal, action=tuple(sharing)) for literal, sharing in by_literal.items()]


@cython.final
cdef class Section(Form):
    """`start`, any number of calls in one of the given forms, and `end`."""

    cdef readonly tuple calls
    cdef Context inside
    cdef Context malformed_ends

    def __cinit__(self, start, end, *calls):
        if not calls or not all([isinstance(form, Form) for form in calls]):
            raise TypeError("a Section takes its start, its end, and the forms of the calls inside it")
        self.calls, self.starts = calls, (checked_marker("start", start),)
        self.ends = (checked_marker("end", end), *[closer for form in calls for closer in form.ends])
        self.follows = (end, *[opener for form in calls for opener in form.starts])
        self.inner = tuple([marker for form in calls for marker in (*form.starts, *form.inner)])
        self.value_markers = tuple([pair for form in calls for pair in form.value_markers])
        self.inside = literals([end, *opener_markers(calls)])
        self.malformed_ends = literals([*self.ends, start])

    cdef Reader reader(self):
        cdef SectionReader reader = SectionReader.__new__(SectionReader)
        reader.form = self
        return reader


@cython.final
@cython.internal
cdef class SectionReader(Reader):
    cdef Section form
    cdef int state
    cdef Attempt attempt
    cdef bint committed  # it has held a call, good or not

    cdef int run(self) except -1:
        cdef int result = GO_ON
        outer_end, self.cursor.wrapper_end = self.cursor.wrapper_end, self.form.ends[0]
        while result == GO_ON:
            if self.state == IN_CALL:
                result = self._read_call()
            elif self.state == BETWEEN_CALLS:
                result = self._read_between()
            elif self.state == IN_MALFORMED_CALL:
                result = self._read_malformed()
            elif self.state == IN_NOISE:
                result = self._read_noise()
            else:
                result = self._read_after_none()
        self.cursor.wrapper_end = outer_end
        return result

    cdef int _read_between(self) except -1:
        cdef int step = self.cursor.expect(self.form.inside)
        if step == WAIT:
            return WAITING
        if step == END and not self.committed:
            return self.cut_unless_stopped()
        if step == END and not self.cursor.stopped:
            self.cursor.take_to_end()
            self.cursor.cut = True
        if step == OTHER and self.committed:
            self.state = IN_NOISE
            return GO_ON
        if step != GOT:
            return DONE if self.committed else NOT_A_CALL
        if self.cursor.marker.action is not None:
            self.attempt, self.state = new_attempt(self.cursor), IN_CALL
            return GO_ON
        self.cursor.accept()
        self.state = AFTER_NO_CALLS
        return DONE if self.committed else GO_ON

    cdef int _read_call(self) except -1:
        cdef int result = self.attempt.run()
        if result == WAITING:
            return WAITING
        if result == NOT_A_CALL:
            self.cursor.move_to(self.attempt.end)
            self.state = IN_MALFORMED_CALL
        else:
            self.committed, self.cursor.kept, self.state = True, -1, BETWEEN_CALLS
        return GO_ON

    cdef int _read_noise(self) except -1:
        """Stray tags are reported and left out. Anything else ends the section, and is content."""
        cdef Py_ssize_t start = self.cursor.position
        cdef int step = self.read_head(self.form.inside)
        if step == WAIT:
            return WAITING
        noise = self.cursor.take_text() if step == GOT else ""
        if noise and ONLY_MARKUP(noise) and not any([end in noise for _, end in self.form.value_markers]):
            self.cursor.report_stray(start, self.cursor.marker_start)
            self.cursor.move_to(self.cursor.marker_start)
            self.state = BETWEEN_CALLS
            return GO_ON
        self.cursor.move_to(start)
        return DONE

    cdef int _read_malformed(self) except -1:
        """Two openers in a row were meant as a call, if a closer shows it or the text ends too soon to."""
        cdef int step = self.cursor.scan(self.form.malformed_ends)
        if step == WAIT:
            return WAITING
        literal = self.cursor.marker.literal if step == GOT else None
        cdef bint ends_as_prose = step == END and self.cursor.stopped and not self.cursor.cut
        if not self.committed and (ends_as_prose or literal == self.form.starts[0]):
            return NOT_A_CALL
        self.open_call("", None)
        self.cursor.assembler.add_arguments(self.call, self.cursor.take_text())
        if step == END:
            return self.cut()
        is_call_end = literal != self.form.ends[0] and literal != self.form.starts[0]
        self.cursor.move_to(self.cursor.marker_end if is_call_end else self.cursor.marker_start)
        self.reject("the call does not follow the model's format")
        self.committed, self.state = True, BETWEEN_CALLS
        return GO_ON

    cdef int _read_after_none(self) except -1:
        """Prose speaks of "<tool_call></tool_call> tags", so an empty section with text after it is text."""
        cdef int step = self.cursor.expect(self.cursor.boundaries)
        return WAITING if step == WAIT else NOT_A_CALL if step == OTHER else DONE
