"""Build what the sinks consume, and no more."""

cimport cython
from cpython.ref cimport PyObject

from sxml.events._content cimport clear, copy_content, grow
from sxml.events._events cimport COMPLETE, STREAMING, UNCLOSED, ParseResult, add_last_child, new_event
from sxml.events._faults cimport INVALID_JSON, fault_error, new_faults
from sxml.syntax._filters cimport NO_TRIM, new_filter
from sxml.events._json_body cimport new_json_body
from sxml.syntax._rules cimport JSON, REVERT, SILENT, STRICT
from sxml.base._text cimport PyUnicode_GET_LENGTH, PyUnicode_Substring, is_unshared
from sxml.events._updates cimport new_delta

from operator import attrgetter

from sxml.syntax._markers import fold_case
from sxml.errors import LimitError

cdef extern from "Python.h":
    object PyObject_Vectorcall(object function, PyObject **arguments, size_t count, PyObject *keywords)


cdef Frame new_frame(Rule rule, Frame parent):
    cdef Frame frame = Frame.__new__(Frame)
    frame.rule, frame.parent, frame.context = rule, parent, rule.context
    frame.name, frame.closer = rule.name, rule.closer
    frame.depth = -1 if parent is None else parent.depth + 1
    return frame


@cython.final
@cython.freelist(16)
@cython.trashcan(True)  # or freeing a deep stack would overflow the C stack
cdef class Frame:
    def __dealloc__(self):
        clear(&self.content)

    cdef Event snapshot(self, Py_ssize_t end):
        """The element, or the prose, with what it holds now."""
        cdef Event event = new_event()
        copy_content(&event.own_text, &self.content)
        event.tag, event.start, event.content_start = self.name, self.start, self.content_start
        event.end = event.content_end = end
        if self.name is None:
            return event
        event.status = STREAMING
        if self.children is not None:
            event.need_rare().child_list, event.child_count = self.children, len(self.children)
        if self.attrs is not None:
            event.need_rare().attrs = self.attrs
        if self.json is not None:
            event.need_rare().body, event.rare.body_length = self.json, self.json.length
        return event


cdef class Observer:
    cdef int attach(self, Frame root) except -1:
        """A new input begins."""
        return 0

    cdef int grew(self, str text, Py_ssize_t start, Py_ssize_t end, Py_ssize_t position) except -1:
        """The prose, or the announced top-level element, got more text of its own."""
        return 0

    cdef int changed_inside(self, Frame innermost, Py_ssize_t position) except -1:
        """Something changed below the announced top-level element."""
        return 0

    cdef int opened(self, Frame frame) except -1:
        return 0

    cdef int ended_prose(self) except -1:
        return 0

    cdef int closed(self, Frame frame, Event event) except -1:
        """A top-level element is final. `event` is None if its handler dropped it."""
        return 0

    cdef Py_ssize_t pending_shown(self) noexcept:
        """How much of the held-back input it has been given, or -1 if it wants none now."""
        return -1

    cdef int pending(self, str text, Py_ssize_t start, Py_ssize_t end) except -1:
        return 0

    cdef int error(self, object error) except -1:
        return 0

    cdef int finished(self) except -1:
        """The input ended, or the parser failed."""
        return 0

    cdef Patch pull(self):
        return None


cdef class EventBuilder:
    cdef int start_building(self) except -1:
        """For a first input, or after one that was finished."""
        if self.root is None:
            self.current = self.root = new_frame(self.grammar.top, None)
            self.root.announced, self.root.level, self.unsent = True, -1, None
        self.committed = self.filtered = self.prose_delivered = self.root.start = self.root.content_start = 0
        self.text_end = -1
        return 0

    cdef int add_text(self, str text, Py_ssize_t start, Py_ssize_t end) except -1:
        """The next span of the input is text of the current element. It is not empty."""
        if self.grammar.wildcard:
            _note_text_end(self, text, start, end)
        self.committed += end - start
        if self.current.filter is None:
            return _add_content(self, text, start, end)
        return _add_through_filter(self, self.current.filter, PyUnicode_Substring(text, start, end))

    cdef int open_element(self, Frame frame) except -1:
        cdef Frame outer = self.current
        cdef Rule rule = frame.rule
        if outer is self.root:
            if outer.content.length or self.observer is not None:
                self.end_prose()
        elif outer.filter is not None:
            self.filtered -= len(outer.filter.entity)
            self._add_filtered(outer.filter.interrupt())
        frame.outer, frame.level, frame.parent_offset = outer, outer.level + 1, outer.content.length
        frame.is_draft = outer.is_draft or (outer.broken and outer.rule.unclosed == REVERT)
        if outer.filter is not None:
            frame.parent_offset += outer.filter.held()
        if rule.trim != NO_TRIM or rule.unescape:
            frame.filter = new_filter(rule.trim, rule.unescape)
        if rule.body == JSON:
            frame.json = new_json_body(frame.content_start)
        self.current, self.committed = frame, frame.content_start
        if self.delta_callback is None and (self.observer is None or not frame.announced):
            return 0
        frame.place = PathNode.__new__(PathNode)
        frame.place.outer, frame.place.name = outer.place, frame.name
        if self.observer is not None and frame.announced:
            if outer is self.root:
                self.observer.opened(frame)
            else:
                frame.place.parent = outer.snapshot(frame.start)
                self.observer.changed_inside(frame, self.committed)
        if self.delta_callback is not None:
            frame.first_delta = 0 if self.unsent is None else len(self.unsent)
            self._send(frame, "open", "", frame.snapshot(frame.content_start))
        return 0

    cdef int close_element(self) except -1:
        """The current element ends. Its text has been added, and its frame says where and how."""
        cdef Frame frame = self.current, outer = frame.outer
        cdef Event event, kept
        if frame.filter is not None:
            self.filtered -= frame.filter.held()
            self._add_filtered(frame.filter.finish())
        if frame.json is not None and not frame.broken:
            fault = frame.json.finish()
            if isinstance(fault, LimitError):
                self.refuse(fault)
            if fault is not None:
                frame.broken = True
                self.report(INVALID_JSON, frame.start, frame.name, str(fault))
        if frame.broken and frame.rule.declared:
            frame.parent.broken = True
        kept = event = frame.snapshot(frame.content_end)
        event.end, event.parent_offset = frame.end, frame.parent_offset
        event.status = UNCLOSED if frame.broken else COMPLETE
        if frame.json is not None:
            event.rare.body, event.rare.value = None, frame.json.machine.value
        if frame.rule.child_names is not None:
            event.need_rare().child_names = frame.rule.child_names
        if self.grammar.handlers is not None and not frame.broken and not frame.is_draft:
            kept = self._handle(frame, event)

        self.current, self.committed = outer, frame.end
        if outer is self.root:
            outer.start = outer.content_start = frame.end
            if self.observer is not None:
                self.observer.closed(frame, kept)
        else:
            if kept is not None:
                if outer.children is None:
                    outer.children = []
                outer.children.append(kept)
            elif outer.dropped is None:
                outer.dropped = [event]
            else:
                outer.dropped.append(event)
            if self.observer is not None and outer.announced:
                self.observer.changed_inside(outer, self.committed)
        if self.delta_callback is not None:
            if kept is None and not frame.announced:
                del self.unsent[frame.first_delta:]
            else:
                self._send(frame, "close", "", event)
            if self.unsent and outer.announced:
                unsent, self.unsent = self.unsent, None
                for delta in unsent:
                    self.delta_callback(delta)
        if outer is self.root and kept is not None:
            self._deliver(kept)
        return 0

    cdef int add_plain_element(self, Frame frame, str text, Py_ssize_t start) except -1:
        """Open, fill and close a top-level element that has only text, which is in `text` from `start`."""
        cdef Event event = new_event()
        if frame.content_start < frame.content_end:
            grow(&event.own_text, text, start, start + frame.content_end - frame.content_start)
        event.tag, event.status = frame.name, UNCLOSED if frame.broken else COMPLETE
        event.start, event.content_start = frame.start, frame.content_start
        event.content_end, event.end = frame.content_end, frame.end
        if self.root.content.length:
            self.end_prose()
        self.committed = self.root.start = self.root.content_start = frame.end
        return self._deliver(event)

    cdef int deliver_prose(self) except -1:
        """Nothing more can be added to the prose, though a patch may still show pending text after it."""
        if self.root.content.length and not self.prose_delivered:
            self.prose_delivered = True
            self._deliver(self.root.snapshot(self.root.start + self.root.content.length))
        return 0

    cdef int end_prose(self) except -1:
        self.deliver_prose()
        if self.observer is not None:
            self.observer.ended_prose()
        clear(&self.root.content)
        self.prose_delivered = False
        return 0

    cdef int report(self, FaultKind kind, Py_ssize_t offset, str tag, str detail) except -1:
        if self.grammar.strategy == SILENT:
            return 0
        if self.grammar.strategy == STRICT:
            self.refuse(fault_error(kind, offset, tag, detail))
        if self.faults is None:
            self.faults = new_faults()
        self.faults.add(kind, offset, tag, detail)
        if self.observer is not None or self.error_callback is not None:
            error = self.faults.errors()[self.faults.count - 1]
            if self.observer is not None:
                self.observer.error(error)
            if self.error_callback is not None:
                self.error_callback(error)
        return 0

    cdef int refuse(self, object error) except -1:
        """Raise it, with the events that no callback has had as its `partial`, the interrupted one last."""
        cdef Frame frame = self.current
        cdef Event event = None
        cdef ParseResult partial = ParseResult(self.collected or ())
        if frame is self.root and frame.content.length and not self.prose_delivered:
            event = frame.snapshot(self.committed)
        while frame is not self.root:
            inner, event = event, frame.snapshot(self.committed)
            if inner is not None:
                add_last_child(event, inner)
            event.status, frame = UNCLOSED, frame.outer
        if event is not None:
            partial.append(event)
        partial.faults, error.partial = self.faults, partial
        raise error

    cdef inline int _add_filtered(self, str text) except -1:
        return _add_content(self, text, 0, PyUnicode_GET_LENGTH(text)) if text else 0

    cdef inline int _deliver(self, Event event) except -1:
        if self.collected is not None:
            self.collected.append(event)
        elif self.event_callback is not None:
            self.event_callback(event)
        return 0

    cdef inline int _send(self, Frame frame, str kind, str text, Event event) except -1:
        delta = new_delta(kind, frame.place, text, event)
        if frame.announced or self.grammar.handlers is None:
            self.delta_callback(delta)
        elif self.unsent is None:
            self.unsent = [delta]
        else:
            self.unsent.append(delta)
        return 0

    cdef inline Event _handle(self, Frame frame, Event event):
        """Run the tag's handler, if it has one. None drops the element."""
        handler = self.grammar.handlers.get(fold_case(frame.name) if self.grammar.ignore_case else frame.name)
        if handler is None:
            return event
        shape = handler(frame.name, dict(event.attrs), _text_and_children(event, frame.dropped))
        if shape is None:
            return None
        event.need_rare().shape = shape
        return event


cdef inline int _note_text_end(EventBuilder builder, str text, Py_ssize_t start, Py_ssize_t end) except -1:
    if builder.text_end != builder.committed:  # the input begins here, or an element has ended
        builder.last_mark = "\n"
    builder.text_end, builder.last_char = builder.committed + end - start, text[end - 1]
    while end > start and text[end - 1] in " \t":
        end -= 1
    if end > start:
        builder.last_mark = text[end - 1]
    return 0


cdef int _add_through_filter(EventBuilder builder, TextFilter text_filter, str text) except -1:
    builder.filtered -= text_filter.held()
    passed = text_filter.push(text)
    builder.filtered += text_filter.held()
    return builder._add_filtered(passed)


cdef inline int _add_content(EventBuilder builder, str text, Py_ssize_t start, Py_ssize_t end) except -1:
    if builder.keeps_prose or builder.current.level >= 0:
        grow(&builder.current.content, text, start, end)
        if builder.current.json is not None:
            builder.current.json.feed(text, start, end)
        if builder.observer is not None and builder.current.announced:
            if builder.current.level <= 0:
                builder.observer.grew(text, start, end, builder.committed)
            else:
                builder.observer.changed_inside(builder.current, builder.committed)
    if builder.delta_callback is None:
        return 0
    if end - start == PyUnicode_GET_LENGTH(text):
        return _send_text(builder, text)
    return _send_text(builder, PyUnicode_Substring(text, start, end))


cdef inline int _send_text(EventBuilder builder, str text) except -1:
    if not builder.current.announced:
        return builder._send(builder.current, "text", text, None)
    # Most callbacks keep nothing, and nobody can see a delta change that nobody else holds.
    if is_unshared(<PyObject *>builder.spare) and builder.spare.place is builder.current.place:
        builder.spare.text = text
    else:
        builder.spare = new_delta("text", builder.current.place, text, None)
    cdef PyObject *argument = <PyObject *>builder.spare
    PyObject_Vectorcall(builder.delta_callback, &argument, 1, NULL)
    return 0


cdef list _text_and_children(Event element, list dropped):
    """What a handler gets: the element's children, with its own text between them as events."""
    cdef Event child, between
    cdef Py_ssize_t position = element.content_start, offset = 0, until
    cdef list parts = []
    cdef str text = element.text()
    children, gone = element.child_events(), set(map(id, dropped or ()))
    if dropped is not None:
        children = sorted((*children, *dropped), key=attrgetter("start"))
    for child in (*children, None):
        until = len(text) if child is None else min(child.parent_offset, len(text))
        if offset < until:
            between = new_event()
            grow(&between.own_text, text, offset, until)
            between.start = between.content_start = position
            between.end = between.content_end = element.content_end if child is None else child.start
            parts.append(between)
        if child is not None:
            if id(child) not in gone:
                parts.append(child)
            offset, position = until, child.end
    return parts
