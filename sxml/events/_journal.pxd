# Keeps elements from the builder until they are confirmed.
#
# An element that does not stream waits in the journal, with every element that opens inside it, and the
# tokenizer keeps their text. The processor recovers from errors by editing those frames, so it never reads
# input twice. When the outermost one ends, they are replayed to the builder.

from sxml._tokenizer cimport Tokenizer
from sxml.events._event_builder cimport EventBuilder
from sxml.events._frame cimport Frame
from sxml.syntax._rules cimport REVERT


cdef class JournaledBuilder(EventBuilder):
    cdef Tokenizer tokenizer
    cdef Frame unconfirmed  # the outermost waiting frame, or the root if everything waits
    cdef list journal  # the frames inside it, in the order of their openers
    cdef Frame spare_frame  # of the last plain top-level element, to reuse

    cdef int replay(self) except -1
    cdef int replay_deferred(self, Frame top, Py_ssize_t broken_from, Py_ssize_t broken_to) except -1


cdef inline int commit_text(JournaledBuilder builder, Py_ssize_t position) except -1:
    # Give the builder the input up to `position` as text.
    cdef Py_ssize_t offset = 0, length = position - builder.committed
    if length <= 0:
        return 0
    source = builder.tokenizer.source(builder.committed, position, &offset)
    return builder.add_text(source, offset, offset + length)


cdef inline int admit(JournaledBuilder builder, Frame frame) except -1:
    # An element has opened: start to build it, or make it wait.
    if builder.unconfirmed is not None:
        if builder.journal is None:
            builder.journal = []
        builder.journal.append(frame)
        return 0
    if frame.start > builder.committed:
        commit_text(builder, frame.start)
    if frame.rule.streams:
        frame.announced = True
        return builder.open_element(frame)
    builder.unconfirmed = frame
    return builder.deliver_prose() if frame.depth == 0 and frame.rule.unclosed != REVERT else 0


cdef inline int confirm(JournaledBuilder builder, Frame frame) except -1:
    # The outermost waiting element has ended. Most have only text, and can skip the replay.
    cdef Py_ssize_t offset = 0
    if builder.journal is not None or builder.delta_callback is not None or builder.patches is not None:
        return builder.replay()
    if builder.grammar.handlers is not None or not frame.rule.is_plain or not is_plain(frame):
        return builder.replay()
    builder.unconfirmed, builder.spare_frame = None, frame
    if frame.reverted:
        return 0
    source = builder.tokenizer.source(frame.content_start, frame.content_end, &offset)
    return builder.add_plain_element(frame, source, offset)


cdef inline bint is_plain(Frame frame) noexcept:
    # Whether it is at the top level, and has nothing that a reuse of the frame would have to reset.
    if frame.depth or frame.opened_by_prompt or frame.attrs is not None:
        return False
    if frame.too_deep is not None or frame.children is not None or frame.raw_children is not None:
        return False
    return frame.dropped is None and frame.node is None and frame.filter is None and frame.json is None
