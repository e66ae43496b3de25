# L2: the tag stack. It takes every decision that can be revoked, and tells the builder only what stands.
#
# An element that is not announced at its opener waits in the journal, with all that opens inside it, and
# the tokenizer keeps their source. Recovery edits those frames and never rescans. When the outermost one
# ends, the journal is replayed to the builder. After a parent whose raw child may yet prove cut short,
# everything waits there.

from sxml.events._event_builder cimport EventBuilder, Frame
from sxml.events._faults cimport FaultKind
from sxml.syntax._markers cimport Marker
from sxml.ambiguity._missing_closer cimport Neighbours
from sxml.ambiguity._missing_opener cimport OpeningSearch
from sxml.ambiguity._raw_children cimport RawChildren
from sxml.syntax._rules cimport Rule
from sxml._tokenizer cimport Tokenizer


cdef class Processor(EventBuilder):
    cdef Tokenizer tokenizer
    cdef OpeningSearch opening  # until it is known where the input starts
    cdef Frame top
    cdef Frame unconfirmed  # the outermost waiting frame
    cdef list journal  # those inside it, in the order of their openers
    cdef Frame spare_frame
    cdef dict open_counts  # by closer, once the stack is too deep to walk
    cdef RawChildren raw_children  # from the first marker in one
    cdef bint holding  # nothing is replayed; `unconfirmed` is the root if no frame was waiting before
    cdef bint had_bad_bytes
    cdef bint undecided  # the tokenizer's marker waits for what comes after it

    # The first opener in the latest fence that had one
    cdef str fenced_tag
    cdef Py_ssize_t fenced_at
    cdef Py_ssize_t fence_count
    cdef bint fence_reported

    cdef int start_input(self) except -1
    cdef int consume(self, str chunk, bint last) except -1
    cdef int finish(self, bint cut) except -1
    cdef int refuse(self, object error) except -1

    cdef inline Py_ssize_t _last_whole_start(self) except -2
    cdef inline bint _turns_into_text(self, Frame frame, bint cut, bint holds, Py_ssize_t text_at) except -1
    cdef inline Neighbours _neighbours(self, Frame frame, Py_ssize_t text_at) noexcept
    cdef inline bint _ends_in_closer(self) except -1
    cdef inline int _scan(self) except -1
    cdef inline int _open_seed(self) except -1
    cdef inline int _on_marker(self, Marker marker) except -1
    cdef int _on_marker_in_raw_child(self) except -1
    cdef int _on_marker_in_fence(self, Marker marker) except -1
    cdef int _report_doubt(self, Frame parent) except -1
    cdef inline int _on_closer(self, str closer, bint may_open) except -1
    cdef int _on_parent_closer(self, Frame parent) except -1
    cdef int _on_watched_closer(self, str closer) except -1
    cdef int _release(self) except -1
    cdef inline bint _is_legal_here(self, str closer) except -1
    cdef inline int _on_opener(self, Rule rule) except -1
    cdef inline Frame _new_frame(self, Rule rule)
    cdef inline int _read_opener(self, Frame frame) except -1
    cdef inline str _written_name(self)
    cdef inline Frame _find_open(self, str closer)
    cdef inline int _push(self, Frame frame) except -1
    cdef inline int _admit(self, Frame frame) except -1
    cdef inline int _end_top(self, Py_ssize_t content_end, Py_ssize_t end) except -1
    cdef inline int _confirm_plain(self, Frame frame) except -1
    cdef inline int _abandon_top(self, Py_ssize_t position, bint revert) except -1
    cdef inline int _replay_journal(self) except -1
    cdef inline int _replay_opener(self, Frame frame) except -1
    cdef inline int _replay_closers(self, Py_ssize_t depth) except -1
    cdef inline int _commit_text(self, Py_ssize_t position) except -1
    cdef inline int _fault(self, FaultKind kind, Py_ssize_t offset, str tag, str detail) except -1
