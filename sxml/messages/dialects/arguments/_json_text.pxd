# Writing JSON text: for the readers that turn other syntax into it, and those that pass it on.

cdef class StrictJsonWriter:
    cdef bint in_string
    cdef bint changed
    cdef bint saw_unknown_escape
    cdef str held  # an escape, a comma or a literal that waits for what follows it, or None

    cdef str push(self, str text)
    cdef str take_held(self)


cdef str escaped(str text)
cdef str quoted(str text)
cdef bint is_whole_number(str text) noexcept
