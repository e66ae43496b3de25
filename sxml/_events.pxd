# Events are views of text and child lists that only grow, so a snapshot costs the same at any size.

from sxml._text cimport PyUnicode_GET_LENGTH, PyUnicode_Substring, Rope

cdef enum Status:
    COMPLETE
    STREAMING
    UNCLOSED  # it ended incomplete

cdef enum:
    LONGEST_SHARED_INPUT = 16384  # a longer one is sliced at once, so that a small event cannot pin it


cdef class Content:
    # A span of one input str, and a Rope from the second piece on.
    cdef object store
    cdef Py_ssize_t offset
    cdef Py_ssize_t length

    cdef int add_piece(self, str text, Py_ssize_t start, Py_ssize_t end) except -1


cdef class Event:
    cdef readonly object type
    cdef readonly str tag
    cdef readonly Py_ssize_t start, end, content_start, content_end
    cdef Status status

    cdef object store  # see Content; None if there is no text
    cdef Py_ssize_t offset
    cdef Py_ssize_t length
    cdef Py_ssize_t parent_offset  # how much of its parent's content precedes it
    cdef object child_list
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
    cdef object attrs
    cdef object value
    cdef dict shape  # what a handler returned
    cdef dict flat
    cdef object pending  # held-back input that a patch shows after the content, stored like it
    cdef Py_ssize_t pending_offset
    cdef Py_ssize_t pending_length
    cdef Event open_leaf  # the innermost element that is still streaming inside this one...
    cdef Place open_place  # ...and the way to it


cdef class ParseResult(list):
    cdef list faults


cdef inline int grow(Content content, str text, Py_ssize_t start, Py_ssize_t end) except -1:
    if type(content.store) is Rope:
        (<Rope>content.store).append(text, start, end)
    elif content.store is None and PyUnicode_GET_LENGTH(text) <= LONGEST_SHARED_INPUT:
        content.store, content.offset = text, start
    else:
        content.add_piece(text, start, end)
    content.length += end - start
    return 0


cdef inline void clear(Content content) noexcept:
    content.store, content.offset, content.length = None, 0, 0


cdef inline str read_store(object store, Py_ssize_t offset, Py_ssize_t length):
    if not length:
        return ""
    if type(store) is Rope:
        return (<Rope>store).slice(offset, offset + length)
    return PyUnicode_Substring(store, offset, offset + length)


cdef Event new_event(str tag, Content content)
cdef object frozen_attrs(dict attrs)
cdef dict flat_shape(Event event)
