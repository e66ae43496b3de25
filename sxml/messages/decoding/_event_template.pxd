# Nearly every event of a stream is the one before it with another text. A EventTemplate reads those without decoding.

cimport cython


@cython.final
cdef class EventTemplate:
    cdef object describe        # the reader's `text_added_by`
    cdef list literals          # the bytes around the holes; None between runs
    cdef Py_ssize_t text_hole
    cdef object add_text
    cdef Py_ssize_t length      # events read by the latest run
    cdef Py_ssize_t wait, pause  # streams whose events all differ are looked at less and less often

    cdef int start(self, bytes payload, object event) except -1  # after the reader has read this event
    cdef bint read(self, bytes payload) except -1                # False ends the run: decode the payload
    cdef int stop(self) except -1

    cdef str _text_of(self, bytes payload)
