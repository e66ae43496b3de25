# The place in a model's text that its readers share, with the steps they are all made of.

from sxml.syntax._markers cimport Context, Marker
from sxml._tokenizer cimport Tokenizer
from sxml.messages._assembler cimport Assembler

cdef enum Step:
    # The first three are the tokenizer's Outcomes.
    OTHER  # something else stands here
    GOT
    WAIT  # for more input
    END  # the input is over, perhaps in the middle of a marker


cdef class Cursor:
    cdef Tokenizer tokenizer
    cdef Assembler assembler
    cdef Py_ssize_t position  # the text before it has been read
    cdef Py_ssize_t kept  # text from here on may be read again; -1 if none may
    cdef bint stopped  # the model ended the text itself, as a finish reason or a stop token shows
    cdef bint cut  # the text ends inside markup
    cdef Context stops  # the dialect's stop tokens
    cdef Context boundaries  # those, what opens a call (with an action) and what ends one

    cdef Marker marker  # the last that `expect` or `scan` got...
    cdef Py_ssize_t marker_start  # ...or where they came to a halt
    cdef Py_ssize_t marker_end

    cdef int expect(self, Context context) except -1
    cdef int scan(self, Context context) except -1
    cdef str take_text(self)
    cdef str rest(self, Py_ssize_t *start, Py_ssize_t *end)
    cdef void move_to(self, Py_ssize_t position) noexcept
    cdef void accept(self) noexcept
