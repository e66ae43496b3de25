# Whether a place in the input is inside a Markdown fence of backticks, as CommonMark defines one.

from sxml.syntax._markers cimport Outcome, Window

# Where the cursor is on its line.
cdef enum:
    IN_INDENT
    IN_TICKS
    IN_INFO  # after ticks that open a fence, unless another backtick follows on the line
    AFTER_CLOSING_TICKS  # they close the fence, unless more than blanks follow
    IN_ORDINARY_LINE
    IN_LATE_TICKS  # in a fence, after other text on the line

cdef enum:
    HIDDEN = 4  # beside the Outcomes: the tokenizer found a marker, but in a fence


cdef class Fences:
    cdef Py_ssize_t position  # the input before it has been read
    cdef Py_ssize_t looked_to  # how far the rest of an opening line has been searched
    cdef int state
    cdef int indent
    cdef Py_ssize_t ticks  # the run that starts this line
    cdef Py_ssize_t fence  # the run that opened the fence; 0 outside one
    cdef Py_ssize_t late_ticks
    cdef bint may_have_closed  # enough backticks have ended one of its lines, though not alone on it
    cdef bint shows_hidden  # the tokenizer returns HIDDEN, where it would pass over a marker
    cdef Py_ssize_t count  # of the fences that have closed

    cdef void advance(self, const Window *window, Py_ssize_t position) noexcept
    cdef bint hides(self, bint marker_ends_fence) noexcept
    cdef bint is_in_doubt(self) noexcept
    cdef bint is_open(self) noexcept
    cdef void skip_markup(self, Py_ssize_t position, bint ends_element) noexcept
    cdef Outcome opens_on_this_line(self, const Window *window) noexcept
