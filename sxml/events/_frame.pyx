"""Make frames, and take snapshots of them."""

cimport cython

from sxml.events._content cimport clear, copy_content
from sxml.events._events cimport STREAMING, new_event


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
        """An event for the element or the prose, with the content that it has so far."""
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
