# Turns confirmed signals (open, text, close) into events and deltas. Nothing here is ever undone.

from sxml.events._content cimport Content
from sxml.events._events cimport Event, PathNode
from sxml.events._faults cimport FaultKind, Faults
from sxml.syntax._filters cimport TextFilter
from sxml.events._json_body cimport JsonBody
from sxml.syntax._markers cimport Context
from sxml.syntax._rules cimport Grammar, Rule
from sxml.events._updates cimport Delta, Patch


cdef class Frame:
    # An element from its opener until its event is built. The root frame collects prose.
    cdef Rule rule
    cdef str name
    cdef object attrs  # see RareFields
    cdef Py_ssize_t start, content_start, content_end, end

    # The processor's part
    cdef Frame parent
    cdef Py_ssize_t depth  # 0 at the top level
    cdef str closer
    cdef Context context
    cdef dict too_deep  # closer -> how many openers inside it stayed text
    cdef dict raw_children  # the closers and keys of those that have ended; quicker to make than a set
    cdef bint announced  # the builder has had it since its opener
    cdef bint seeded  # by the prompt, so that it has no opener to turn back into
    cdef bint reverted
    cdef bint broken  # it will not be complete

    # The builder's part
    cdef Frame outer  # `parent`, without the frames that turned back into text
    cdef Py_ssize_t level  # and `depth` likewise
    cdef bint is_draft  # inside an element that never closed, and would otherwise have been text
    cdef Py_ssize_t parent_offset
    cdef Py_ssize_t first_delta
    cdef Content content
    cdef list children
    cdef list dropped  # by their handlers
    cdef PathNode place
    cdef TextFilter filter
    cdef JsonBody json

    cdef Event snapshot(self, Py_ssize_t end)


cdef class Observer:
    # A compiled sink, which follows the top-level event as it changes.
    cdef int attach(self, Frame root) except -1
    cdef int grew(self, str text, Py_ssize_t start, Py_ssize_t end, Py_ssize_t position) except -1
    cdef int changed_inside(self, Frame innermost, Py_ssize_t position) except -1
    cdef int opened(self, Frame frame) except -1
    cdef int ended_prose(self) except -1
    cdef int closed(self, Frame frame, Event event) except -1
    cdef Py_ssize_t pending_shown(self) noexcept
    cdef int pending(self, str text, Py_ssize_t start, Py_ssize_t end) except -1
    cdef int error(self, object error) except -1
    cdef int finished(self) except -1
    cdef Patch pull(self)


cdef class EventBuilder:
    cdef Grammar grammar
    cdef Frame root
    cdef Frame current
    cdef Py_ssize_t committed  # the input before it has been built
    cdef Py_ssize_t filtered  # characters that filters hold back
    cdef bint prose_delivered

    # Without legal_tags, how the text that was added last ends
    cdef Py_ssize_t text_end
    cdef Py_UCS4 last_char
    cdef Py_UCS4 last_mark  # its last character that is no space or tab

    cdef list collected  # takes the top-level events, in place of a call
    cdef object event_callback
    cdef object delta_callback
    cdef object error_callback
    cdef Observer observer
    cdef bint keeps_prose
    cdef Faults faults
    cdef list unsent  # deltas that a handler may yet drop
    cdef Delta spare

    cdef int start_building(self) except -1
    cdef int add_text(self, str text, Py_ssize_t start, Py_ssize_t end) except -1
    cdef int open_element(self, Frame frame) except -1
    cdef int close_element(self) except -1
    cdef int add_plain_element(self, Frame frame, str text, Py_ssize_t start) except -1
    cdef int deliver_prose(self) except -1
    cdef int end_prose(self) except -1
    cdef int report(self, FaultKind kind, Py_ssize_t offset, str tag, str detail) except -1
    cdef int refuse(self, object error) except -1

    cdef inline int _add_filtered(self, str text) except -1
    cdef inline int _deliver(self, Event event) except -1
    cdef inline int _send(self, Frame frame, str kind, str text, Event event) except -1
    cdef inline Event _handle(self, Frame frame, Event event)


cdef Frame new_frame(Rule rule, Frame parent)


cdef inline bint takes_plain_element(EventBuilder builder, Rule rule) noexcept:
    # Whether nothing would change or watch an element between its opener and its event.
    if builder.delta_callback is not None or builder.observer is not None:
        return False
    return rule.is_plain and builder.grammar.handlers is None
