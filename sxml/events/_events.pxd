# Events are views of text and child lists that only grow, so a snapshot costs the same at any size.

from sxml.events._content cimport Content
from sxml.events._faults cimport Faults
from sxml.events._json_body cimport JsonBody

cdef enum Status:
    COMPLETE
    STREAMING
    UNCLOSED  # it ended incomplete


cdef class Event:
    cdef readonly str tag  # None for text
    cdef readonly Py_ssize_t start, end, content_start, content_end
    cdef Status status
    cdef Content own_text
    cdef Py_ssize_t parent_offset  # how much of its parent's content precedes it
    cdef Py_ssize_t child_count
    cdef Extras extras  # None for most events

    cdef str text(self)
    cdef tuple child_events(self)
    cdef Event copy(self)
    cdef Extras need_extras(self)


cdef class Place:
    # Where a streaming element stands, linked outwards.
    cdef Place outer
    cdef str name
    cdef tuple names
    cdef Event parent  # the enclosing element as it was at this one's opener, if there is one

    cdef tuple path(self)


cdef class Extras:
    cdef object child_list  # its first `child_count` are the children
    cdef object attrs  # None, or Attrs, or until the first read the text that holds them
    cdef object value
    cdef JsonBody body  # in place of `value` while it streams...
    cdef Py_ssize_t body_length  # ...with how much of it this snapshot holds
    cdef dict shape  # what a handler returned
    cdef tuple child_names  # those that its Tag declares
    cdef dict outline
    cdef Content pending  # held-back input that a patch shows after the content
    cdef Event open_leaf  # the innermost element that is still streaming inside this one...
    cdef Place open_place  # ...and the way to it


cdef class ParseResult(list):
    cdef Faults faults


cdef Event new_event()
cdef int add_last_child(Event parent, Event child) except -1
cdef object frozen_attrs(dict attrs)
cdef dict flat_shape(Event event)
