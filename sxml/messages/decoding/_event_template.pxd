# Nearly every event of a stream is the one before it with another text. A template reads those directly.

cimport cython


@cython.final
cdef class EventTemplate:
    cdef object describe        # the reader's `text_added_by`
    cdef list literals          # the bytes around the holes; None while there is no template
    cdef Py_ssize_t text_hole
    cdef object add_text
    cdef Py_ssize_t length      # events that the latest template has read
    cdef Py_ssize_t wait, pause  # after each template that fails, the next try waits longer

    cdef int start(self, bytes payload, object event) except -1  # after the reader has read this event
    cdef bint read(self, bytes payload) except -1                # False: it does not fit, so decode it
    cdef int stop(self) except -1

    cdef str _text_of(self, bytes payload)
