# Whether a place in the input is inside a Markdown fence of backticks, as CommonMark defines one.

from sxml.syntax._markers cimport Outcome, Window

# Where the cursor is on its line.
cdef enum:
    IN_INDENT
    IN_TICKS
    IN_INFO  # after ticks that open a fence, unless another backtick follows on the line
    AFTER_CLOSING_TICKS  # they close the fence, unless more than blanks follow
    IN_ORDINARY_LINE


cdef class Fences:
    cdef Py_ssize_t position  # the input before it has been read
    cdef Py_ssize_t looked_to  # how far the rest of an opening line has been searched
    cdef int state
    cdef int indent
    cdef Py_ssize_t ticks  # the run that starts this line
    cdef Py_ssize_t fence  # the run that opened the fence; 0 outside one

    cdef void advance(self, const Window *window, Py_ssize_t position) noexcept
    cdef bint hides(self, bint marker_ends_fence) noexcept
    cdef void skip_markup(self, Py_ssize_t position, bint ends_element) noexcept
    cdef Outcome opens_on_this_line(self, const Window *window) noexcept
