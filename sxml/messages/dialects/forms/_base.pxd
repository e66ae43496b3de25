# A Form is one way of writing calls, as data. Its Reader reads one occurrence, from just after the opener.

from sxml.syntax._markers cimport Context
from sxml.messages._assembler cimport PartialCall
from sxml.messages.dialects._cursor cimport Cursor, Taker

cdef enum Result:
    WAITING
    DONE
    NOT_A_CALL  # only before the reader has committed: the opener is text, or another form's
    REASONING_FOLLOWS
    CONTENT_FOLLOWS
    GO_ON  # only within a reader: one of its steps has led to another

cdef enum:
    LONGEST_HEAD = 256  # past this, what follows an opener is prose and no name


cdef class Reader(Taker):
    cdef Cursor cursor
    cdef PartialCall call
    cdef Py_ssize_t start  # of the opener

    cdef int run(self) except -1
    cdef int wait_in_text(self, Context plain) noexcept
    cdef int open_call(self, str name, str call_id) except -1
    cdef bint is_example(self, str name) except -1
    cdef int close_call(self) except -1
    cdef int cut(self) except -1
    cdef int reject(self, str reason) except -1
    cdef int read_head(self, Context ends) except -1
    cdef int cut_in_head(self) except -1
    cdef int cut_unless_stopped(self) except -1


cdef class Form:
    cdef readonly tuple starts  # openers, anywhere in the content
    cdef readonly tuple leads  # openers only where a message starts, or right after a call
    cdef readonly tuple ends
    cdef readonly tuple follows  # one of these comes right after an opener; () if anything may
    cdef readonly tuple inner  # the other markers of its calls
    cdef readonly tuple value_markers  # pairs of what opens a value and what closes it, where none is escaped
    cdef readonly bint interrupts  # its opener ends reasoning, instead of being a draft in it
    cdef tuple arguments

    cdef Reader reader(self)


cdef class Attempt:
    # Tries each of the forms that share an opener, until one takes it.
    cdef Cursor cursor
    cdef tuple forms
    cdef Py_ssize_t tried
    cdef Py_ssize_t start
    cdef Py_ssize_t end
    cdef Reader reader

    cdef int run(self) except -1


cdef tuple read_opener(opener, dict known, str head)
cdef Attempt new_attempt(Cursor cursor)
cdef Context literals(markers)
cdef str checked_marker(str name, marker)
cdef object checked_opener(str name, opener)
