# Bytes in, whole payloads out, one at a time. No I/O, and no knowledge of what a payload means.

cimport cython


cdef class Framer:
    cdef Py_ssize_t max_size
    cdef bint is_error           # the last payload was announced as an error
    cdef readonly bytes dispatched_event  # its name, if it had one

    cdef int push(self, bytes chunk) except -1
    cdef bytes next_payload(self)   # None if more input is needed
    cdef bytes leftover(self)       # at the end: the payload that was never terminated, or None
    cdef int _check(self, Py_ssize_t size) except -1


@cython.final
cdef class SseFramer(Framer):
    cdef bytes chunk             # the input that has not been read yet starts at `position`
    cdef Py_ssize_t position
    cdef bytearray unfinished    # the start of a line, from earlier chunks
    cdef object data             # None, bytes, or a bytearray from the second line on
    cdef bytes event, last_id
    cdef object retry
    cdef bytearray stray         # lines that are no field; None if they are to be ignored
    cdef Py_ssize_t next_lf      # cached, or text with lone CRs would be searched again for each line
    cdef bint after_cr, past_bom

    cdef int _hold(self, Py_ssize_t end, Py_ssize_t held) except -1
    cdef bytes _read_line(self, const char *line, Py_ssize_t length)
    cdef bytes _dispatch(self)


@cython.final
cdef class JsonFramer(Framer):
    cdef object splitter
    cdef object payloads  # found, and not yet asked for
