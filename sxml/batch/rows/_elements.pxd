from sxml.batch.records._texts cimport ModelText
from sxml.events._events cimport Event, ParseResult


cdef class ElementPicker:
    cdef dict tags  # by name, declared children too
    cdef dict reasons  # by name: it is reasoning
    cdef list loose  # the spans of the last text's reasoning that is no element, or None

    cdef list elements(self, ParseResult events, ModelText source)
    cdef bint is_draft(self, Event event) except -1
    cdef str verbatim(self, Event event, str text)
    cdef bint is_reasoning(self, str name) except -1
    cdef list find_loose(self, list elements, str text, bint was_cut)
