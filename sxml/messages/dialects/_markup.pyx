"""The outer state machine of every dialect. Each `_read` step returns whether it can go on."""

cimport cython

from sxml.syntax._markers cimport Context
from sxml._tokenizer cimport Tokenizer, pass_plain, reveal
from sxml.messages.dialects._cursor cimport END, GOT, WAIT
from sxml.messages.dialects.forms._base cimport (
    CONTENT_FOLLOWS, NOT_A_CALL, REASONING_FOLLOWS, WAITING, Form, new_attempt,
)

import sys

from sxml.finish_reasons import is_cut

cdef enum:
    LONGEST_MARKER = 64

cdef enum:
    IN_CONTENT
    IN_CALL
    AT_START  # of the message, or right after markup: reasoning may open, and a bare call
    AT_REASONING_START  # the prompt opened it, and the model may repeat the opener
    IN_REASONING
    IN_DRAFT  # a call inside reasoning: held, since it is real if the message ends with it
    AFTER_DRAFT
    UNDECIDED
    UNDECIDED_IN_CALL


@cython.final
cdef class Thought:
    def __cinit__(
        self, str closer not None, Context opener not None, Context inside not None, Context in_draft not None
    ):
        self.closer, self.opener, self.inside, self.in_draft = closer, opener, inside, in_draft


@cython.final
cdef class Table:
    def reader(self, Assembler assembler not None, Thought thought, Start start):
        return new_markup_reader(self, assembler, thought, start)


cdef MarkupReader new_markup_reader(Table table, Assembler assembler, Thought thought, Start start):
    if table.cut_markers is None:  # the last to be set
        raise TypeError("this dialect was not initialised")
    cdef MarkupReader reader = MarkupReader.__new__(MarkupReader)
    cdef Cursor cursor = Cursor.__new__(Cursor)
    cursor.tokenizer, cursor.assembler, cursor.kept = Tokenizer.__new__(Tokenizer), assembler, -1
    cursor.stops, cursor.boundaries = table.stops, table.boundaries
    reader.table, reader.cursor, reader.thought, reader.start = table, cursor, thought, start
    reader.assembler = assembler
    reader.content, reader.reasoning = Prose.__new__(Prose), Prose.__new__(Prose)
    reader.content.assembler = reader.reasoning.assembler = assembler
    reader.content.separator = reader.reasoning.separator = table.separator
    reader.content.trims_end = table.trims_content
    reader.reasoning.trims_end = reader.reasoning.is_reasoning = True
    reader.state = AT_START if start == OUTSIDE else AT_REASONING_START if start == INSIDE else UNDECIDED
    if start == INSIDE and thought is None:
        raise TypeError("a start inside reasoning needs its Thought")
    return reader


@cython.final
cdef class MarkupReader:
    """Its owner keeps it from being entered twice at once."""

    def write(self, str text not None):
        try:
            if self.cursor is not None:
                self.feed(text)
        except BaseException:
            self.cursor = None  # stopped in mid-step, it points into text that the next feed would drop
            raise

    def end(self, finish_reason):
        return self.cursor is not None and self.finish(finish_reason)

    def native_reasoning(self):
        """The server has split the reasoning off, so the text does not start inside it."""
        if self.cursor is not None and not self.cursor.tokenizer.total:
            self.state = AT_START

    cdef int feed(self, str text) except -1:
        cdef Cursor cursor = <Cursor?>self.cursor
        if cursor.taker is not None:
            if pass_plain(cursor.tokenizer, cursor.plain, text):
                cursor.position = cursor.tokenizer.total
                return cursor.taker.add(text)
            cursor.taker = None
        cursor.tokenizer.feed(text)
        reveal(cursor.tokenizer, cursor.tokenizer.total, False)
        self._run()
        if self.state >= UNDECIDED:
            return cursor.tokenizer.release(0)
        return cursor.tokenizer.release(cursor.position if cursor.kept < 0 else cursor.kept)

    cdef bint finish(self, finish_reason) except -1:
        """Returns False if the text stops inside markup."""
        cdef Cursor cursor = <Cursor?>self.cursor
        cdef bint is_whole = not is_cut(finish_reason)
        cursor.finished_cleanly = is_whole and bool(finish_reason)
        if self.start == PROBABLY_INSIDE and is_whole:
            self.start = PROBABLY_OUTSIDE
        cursor.tokenizer.feed("")
        reveal(cursor.tokenizer, cursor.tokenizer.total, True)
        self._run()
        cursor.taker = None
        self.reasoning.finish()
        self.content.finish()
        cursor.tokenizer.release(cursor.position)
        return not cursor.cut and self.state < AT_REASONING_START and not self._ends_in_marker()

    cdef int _run(self) except -1:
        cdef bint goes_on = True
        while goes_on:
            if self.state == IN_CONTENT:
                goes_on = self._read_content()
            elif self.state == IN_CALL:
                goes_on = self._read_call()
            elif self.state == AT_START:
                goes_on = self._read_start()
            elif self.state <= IN_REASONING:
                goes_on = self._read_reasoning()
            elif self.state <= AFTER_DRAFT:
                goes_on = self._read_draft()
            else:
                goes_on = self._read_undecided() if self.state == UNDECIDED else self._read_undecided_call()
        return 0

    cdef bint _read_undecided(self) except -1:
        """A closer before any opener shows that reasoning was open; unless it is in a call."""
        cdef Cursor cursor = self.cursor
        cdef int step = cursor.scan(self.table.undecided)
        if step == WAIT:
            return False
        if step == END:
            return self._decide(self.table.first_thought if self.start == PROBABLY_INSIDE else None)
        action = cursor.marker.action
        if type(action) is not tuple:
            return self._decide(action if type(action) is Thought and cursor.marker.closes else None)
        if not cursor.position and not cursor.tokenizer.slice(0, cursor.marker_start).strip():
            return self._decide(None)
        if cursor.stumbled:  # reading on after the opener of each broken call would not be linear
            return True
        self._begin_rehearsal()
        return self._enter(UNDECIDED_IN_CALL)

    cdef bint _read_undecided_call(self) except -1:
        cdef int result = self.attempt.run()
        if result == WAITING:
            return False
        if result == NOT_A_CALL or self.cursor.stumbled:
            self.cursor.move_to(self.attempt.end)
        self._end_rehearsal()
        return self._enter(UNDECIDED)

    cdef bint _decide(self, Thought thought) except -1:
        self.cursor.move_to(0)
        self.cursor.kept, self.thought = -1, thought
        return self._enter(AT_START if thought is None else AT_REASONING_START)

    cdef bint _read_start(self) except -1:
        cdef int step = self.cursor.expect(self.table.start)
        if step == WAIT:
            return False
        if step == GOT and (self.after_call or self.cursor.marker.action is not Role.END_CALL):
            return self._on_marker()
        if step == END and self.after_call and not self.cursor.at_stop_token:
            self.cursor.cut = self.cursor.cut or self.cursor.marker_start < self.cursor.tokenizer.total
        return self._enter(IN_CONTENT)

    cdef bint _read_content(self) except -1:
        cdef int step = self.cursor.scan(self.table.content)
        if self.cursor.marker_start > self.cursor.position:
            self.content.add(self.cursor.take_text())
        if step == WAIT:
            self.cursor.wait(self.content, self.table.content)
        return step == GOT and self._on_marker()

    cdef bint _read_reasoning(self) except -1:
        cdef Cursor cursor = self.cursor
        cdef int step
        if self.state == AT_REASONING_START:
            step = cursor.expect(self.thought.opener)
            if step == GOT:
                cursor.accept()
            self.reasoning.meet_markup()
            self.content.meet_markup()
            return step != WAIT and self._enter(IN_REASONING)
        step = cursor.scan(self.thought.inside)
        if cursor.marker_start > cursor.position:
            self.reasoning.add(cursor.take_text())
        if step != GOT:
            cursor.wait(self.reasoning, self.thought.inside)
            return False
        if type(cursor.marker.action) is tuple and not (<Form>cursor.marker.action[0]).interrupts:
            cursor.kept = cursor.marker_start
            return self._enter(IN_DRAFT)
        if cursor.marker.action is Role.STOP and cursor.marker.literal != self.thought.closer:
            cursor.cut = True
        return self._on_marker()

    cdef bint _read_draft(self) except -1:
        cdef Cursor cursor = self.cursor
        cdef int step
        if self.state == IN_DRAFT:
            step = cursor.scan(self.thought.in_draft)
        else:
            step = cursor.expect(self.thought.in_draft)
        if step == WAIT:
            return False
        if step == GOT and cursor.marker.action is not Role.END_REASONING:
            cursor.accept()
            return self._enter(AFTER_DRAFT if cursor.marker.action is Role.END_CALL else IN_DRAFT)
        cdef Py_ssize_t start = cursor.kept, end = cursor.marker_start
        if step == END and cursor.at_stop_token:  # it must also be the last of the text
            cursor.move_to(end)
            return self._enter(IN_DRAFT)
        if step == END:
            end = self._find_last_calls()
        cursor.move_to(cursor.tokenizer.total if end < 0 else end)
        cursor.position, cursor.kept = start, -1
        if step != END or end < 0:
            return self._enter(IN_REASONING)
        cursor.marker_start = end  # the model forgot to close its reasoning
        self.reasoning.add(cursor.take_text())
        self.reasoning.meet_markup()
        return self._enter(AT_START)

    cdef Py_ssize_t _find_last_calls(self) except -2:
        """In the held drafts: the start of the calls that the model stopped on, or -1."""
        cdef Cursor cursor = self.cursor
        cdef Py_ssize_t start = -1
        cdef bint after_stop_token = False
        cdef int step
        cursor.move_to(cursor.kept)
        while True:
            step = cursor.scan(self.thought.in_draft) if start < 0 else cursor.expect(self.table.start)
            if step == END and cursor.at_stop_token:
                cursor.move_to(cursor.tokenizer.ahead.end)
                after_stop_token = True
                continue
            if step == END:
                return start if cursor.stopped or after_stop_token else -1
            after_stop_token = False
            action = cursor.marker.action if step == GOT else None
            if type(action) is tuple:
                start = cursor.marker_start if start < 0 else start
                self._begin_rehearsal()
                if self.attempt.run() == NOT_A_CALL:
                    cursor.move_to(self.attempt.end)
                    start = -1
                self._end_rehearsal()
            elif action is Role.END_CALL or action is Role.DROP:
                cursor.accept()
            else:
                start = -1

    cdef int _begin_rehearsal(self) except -1:
        cdef Cursor cursor = self.cursor
        cursor.assembler, cursor.rehearsing = Assembler(self.assembler.tools, sys.maxsize, sys.maxsize), True
        cursor.position = cursor.marker_start
        self.attempt, self.was_cut = new_attempt(cursor), cursor.cut
        return 0

    cdef int _end_rehearsal(self) except -1:
        cdef Cursor cursor = self.cursor
        cursor.assembler, cursor.rehearsing, cursor.cut = self.assembler, False, self.was_cut
        self.attempt = cursor.leftover = None
        return 0

    cdef bint _read_call(self) except -1:
        cdef Cursor cursor = self.cursor
        cdef int result = self.attempt.run()
        if result == WAITING:
            return False
        cursor.kept = -1
        if result == NOT_A_CALL:
            cursor.move_to(self.attempt.end)
            cursor.position, self.attempt, self.after_call = self.attempt_position, None, False
            return self._enter(IN_CONTENT)
        self.content.meet_markup()
        self.reasoning.meet_markup()
        self.attempt, self.after_call = None, True
        if cursor.leftover:
            self.content.add(cursor.leftover)
            cursor.leftover, result = None, CONTENT_FOLLOWS
        if result == REASONING_FOLLOWS:
            self.thought = self.table.first_thought
            return self._enter(IN_REASONING)
        return self._enter(IN_CONTENT if result == CONTENT_FOLLOWS else AT_START)

    cdef bint _on_marker(self) except -1:
        """The text before the marker has been read, but for white space."""
        action = self.cursor.marker.action
        if type(action) is tuple:
            self.attempt, self.attempt_position = new_attempt(self.cursor), self.cursor.position
            return self._enter(IN_CALL)
        self.cursor.accept()
        self.reasoning.meet_markup()
        if action is Role.STOP:
            self.content.finish()
        self.content.meet_markup()
        if type(action) is Thought:
            self.thought = action
            return self._enter(IN_REASONING)
        return self._enter(AT_START)

    cdef bint _ends_in_marker(self) except -1:
        if self.content.after_markup:
            return False
        cdef Py_ssize_t length = self.assembler.content.chars.length
        tail = self.assembler.content.slice(max(length - LONGEST_MARKER, 0), length)
        return tail.endswith(self.table.cut_markers)

    cdef bint _enter(self, int state) except -1:
        self.state = state
        return True
