# Where a raw declared child ends, when its text may quote the markup around it.
#
# Openers in the text pair up with closers in the text. A closer that is left over ends the child, if a
# sibling or the parent's closer follows. Where a second reading remains, there is a doubt about the parent.

from sxml.events._event_builder cimport Frame
from sxml.events._faults cimport FaultKind
from sxml.syntax._markers cimport Context, Marker
from sxml._tokenizer cimport Tokenizer

cdef enum Meaning:
    UNDECIDED  # ask again when more input has come
    QUOTED
    CLOSES
    MAY_CLOSE  # only the rest of the input can tell


cdef class RawChildren:
    cdef Tokenizer tokenizer  # its `tag` is the marker in question

    # The open child
    cdef Frame child
    cdef dict quoted  # closer -> how many of its openers in the text are unpaired; None before the first
    cdef bint quoted_parent_closer  # with no opener for it
    cdef bint quoted_possible_end  # a closer that a sibling follows
    cdef bint merged  # the next call has begun inside it, so that pairs mean nothing

    cdef Tokenizer scout  # reads on, while the tokenizer stays at the marker
    cdef bint scouting
    cdef Py_ssize_t searched_to  # for leftover closers
    cdef Py_ssize_t blank_from  # the end of the last closer that this search has passed
    cdef bint found_prose

    # The parents that prose has followed, which a closer further on may yet show to be cut short
    cdef dict watched  # a raw child's closer -> the first such parent
    cdef Py_ssize_t quoted_from, quoted_to  # what opens between the two may be part of a value

    # For the processor to report, and to clear
    cdef bint in_doubt
    cdef FaultKind doubt
    cdef Py_ssize_t doubt_offset
    cdef str doubted_child

    cdef void restart(self) noexcept
    cdef int read_in_child(self, Frame child) except -1
    cdef int read_parent_closer(self, Frame parent) except -1
    cdef bint stop_searching(self) noexcept
    cdef int watch(self, Frame parent) except -1
    cdef int read_stray_closer(self, str closer, Frame top) except -1
    cdef Frame search_unclosed(self, Frame raw)

    cdef Frame _cut_short(self, str closer, Py_ssize_t offset)
    cdef int _read_own_closer(self) except -1
    cdef int _read_other_marker(self, Marker marker) except -1
    cdef inline Py_ssize_t _unpaired(self, str closer) except -1
    cdef int _closes_again(self) except -1
    cdef int _close(self) except -1
    cdef int _scout(self, Context context) except -1
    cdef int _raise_doubt(self, FaultKind kind, Py_ssize_t offset, str child) except -1
