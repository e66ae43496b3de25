# A Frame is the record of an element from its opener until its event is built. The root frame holds prose.

from sxml.events._content cimport Content
from sxml.events._events cimport Event, PathNode
from sxml.events._json_body cimport JsonBody
from sxml.syntax._filters cimport TextFilter
from sxml.syntax._markers cimport Context
from sxml.syntax._rules cimport Rule


cdef class Frame:
    cdef Rule rule
    cdef str name
    cdef object attrs  # as in RareFields
    cdef Py_ssize_t start, content_start, content_end, end  # `end` is 0 while it is open

    # Set by the processor
    cdef Frame parent
    cdef Py_ssize_t depth  # 0 at the top level
    cdef str closer
    cdef Context context
    cdef dict too_deep  # closer -> how many of its openers inside this one were too deep, and stayed text
    cdef dict raw_children  # those that have ended: closer or identity -> Rule
    cdef bint announced  # the builder got it at its opener, so that its content streams
    cdef bint opened_by_prompt  # then it has no opener that could turn back into text
    cdef bint reverted  # its opener has turned back into text
    cdef bint broken  # its event will be incomplete

    # Set by the builder
    cdef Frame outer  # like `parent`, but skips reverted frames
    cdef Py_ssize_t level  # like `depth`, but skips them too
    cdef bint in_unclosed  # inside an element that never closed and might have been text; no handler runs
    cdef Py_ssize_t parent_offset  # how much of the outer frame's content precedes it
    cdef Py_ssize_t first_delta  # the index of its "open" delta in the builder's `unsent`
    cdef Content content
    cdef list children
    cdef list dropped  # the children that their handlers dropped
    cdef PathNode node
    cdef TextFilter filter
    cdef JsonBody json

    cdef Event snapshot(self, Py_ssize_t end)


cdef Frame new_frame(Rule rule, Frame parent)
