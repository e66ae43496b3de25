"""Markers around a group of calls."""

cimport cython

from sxml.syntax._markers cimport Context, Marker
from sxml.messages.dialects._cursor cimport END, GOT, WAIT
from sxml.messages.dialects.forms._base cimport (
    DONE, NOT_A_CALL, WAITING, Attempt, Form, Reader, checked_marker, literals, new_attempt,
)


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
    cdef Context call_ends

    def __cinit__(self, start, end, *calls):
        if not calls or not all([isinstance(form, Form) for form in calls]):
            raise TypeError("a Section takes its start, its end, and the forms of the calls inside it")
        self.calls, self.starts = calls, (checked_marker("start", start),)
        self.ends = (checked_marker("end", end), *[closer for form in calls for closer in form.ends])
        self.follows = (end, *[opener for form in calls for opener in form.starts])
        self.inside = literals([end, *opener_markers(calls)])
        self.call_ends = literals(self.ends)

    cdef Reader reader(self):
        cdef SectionReader reader = SectionReader.__new__(SectionReader)
        reader.form = self
        return reader


@cython.final
@cython.internal
cdef class SectionReader(Reader):
    cdef Section form
    cdef Attempt attempt
    cdef bint committed

    cdef int run(self) except -1:
        cdef int step
        while True:
            if self.attempt is not None:
                step = self.attempt.run() if self.call is None else self._skip_malformed()
                if step == WAITING:
                    return WAITING
                if step == NOT_A_CALL:  # but two openers in a row were meant as one
                    self.cursor.move_to(self.attempt.start)
                    self.open_call("", None)
                    continue
                self.attempt = None
            step = self.cursor.expect(self.form.inside)
            if step == WAIT:
                return WAITING
            if step == END:
                return self._at_end()
            if step != GOT:
                return DONE if self.committed else NOT_A_CALL
            self.committed, self.cursor.kept = True, -1
            if self.cursor.marker.action is None:
                self.cursor.accept()
                return DONE
            self.attempt = new_attempt(self.cursor)

    cdef int _at_end(self) except -1:
        if self.cursor.stopped:
            return DONE if self.committed else NOT_A_CALL
        if not self.committed:
            return self.cut()
        self.cursor.cut = True
        self.cursor.move_to(self.cursor.tokenizer.total)
        return DONE

    cdef int _skip_malformed(self) except -1:
        cdef int step = self.cursor.scan(self.form.call_ends)
        self.cursor.assembler.add_arguments(self.call, self.cursor.take_text())
        if step == WAIT:
            return WAITING
        if step == END:
            return self.cut()
        if self.cursor.marker.literal == self.form.ends[0]:
            self.cursor.move_to(self.cursor.marker_start)
        else:
            self.cursor.accept()
        return self.reject("the call does not follow the model's format")
