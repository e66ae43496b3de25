# Reads a model's text in one dialect: prose and reasoning itself, and calls through their forms.

from sxml.syntax._markers cimport Context
from sxml.messages._assembler cimport Assembler
from sxml.messages.dialects._cursor cimport Cursor
from sxml.messages.dialects._prose cimport Prose
from sxml.messages.dialects.forms._base cimport Attempt

cpdef enum Role:
    # A marker's action, unless that is the forms it opens or the Thought it begins.
    DROP
    STOP
    END_REASONING
    END_CALL

cpdef enum Start:
    OUTSIDE
    INSIDE  # of reasoning
    PROBABLY_OUTSIDE  # unknown: the text is held until it shows, and if it never does...
    PROBABLY_INSIDE  # ...this one makes a cut text reasoning


cdef class Thought:
    # The contexts of one kind of reasoning block.
    cdef str closer
    cdef Context opener, inside, in_draft


cdef class Table:
    cdef public Context start, content, stops, boundaries, undecided
    cdef public tuple cut_markers  # the starts of markers, long enough that prose hardly ends so
    cdef public Thought first_thought
    cdef public bint trims_content
    cdef public str separator


cdef class MarkupReader:
    cdef Table table
    cdef Cursor cursor
    cdef Prose content, reasoning
    cdef int state
    cdef Start start
    cdef Thought thought
    cdef Attempt attempt
    cdef Py_ssize_t attempt_position  # where the cursor stood before it
    cdef bint after_call
    cdef Assembler assembler  # the cursor's is another while it rehearses
    cdef bint was_cut  # before that

    cdef int feed(self, str text) except -1
    cdef bint finish(self, finish_reason) except -1

    cdef int _run(self) except -1
    cdef bint _read_undecided(self) except -1
    cdef bint _read_undecided_call(self) except -1
    cdef bint _decide(self, Thought thought) except -1
    cdef bint _read_start(self) except -1
    cdef bint _read_content(self) except -1
    cdef bint _read_reasoning(self) except -1
    cdef bint _read_draft(self) except -1
    cdef bint _read_call(self) except -1
    cdef Py_ssize_t _find_last_calls(self) except -2
    cdef int _begin_rehearsal(self) except -1
    cdef int _end_rehearsal(self) except -1
    cdef bint _ends_in_marker(self) except -1
    cdef bint _on_marker(self) except -1
    cdef bint _enter(self, int state) except -1


cdef MarkupReader new_markup_reader(Table table, Assembler assembler, Thought thought, Start start)
