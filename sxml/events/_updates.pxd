# What a stream gives before its events are final: append-only deltas, and patches to a list of events.

from sxml.events._events cimport Event, PathNode


cdef class Delta:
    cdef readonly str kind
    cdef readonly str text
    cdef readonly Event event
    cdef PathNode place


cdef class Patch:
    cdef readonly object update
    cdef readonly tuple append
    cdef readonly str delta
    cdef readonly tuple errors
    cdef bint content_key_taken  # by a child, so that a client could not add `delta` to "content"


cdef Delta new_delta(str kind, PathNode place, str text, Event event)
cdef Patch new_patch(object update, tuple append, str delta, tuple errors)
