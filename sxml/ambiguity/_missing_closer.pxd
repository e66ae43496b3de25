# Without legal_tags: whether an opener that never closes began an element, or is part of the prose.

cdef struct Neighbours:
    Py_UCS4 mark  # the last character before the opener that is no space or tab; a line break if none
    Py_UCS4 before
    Py_UCS4 after
    Py_UCS4 second  # the one after that


cdef bint is_prose(str name, Neighbours around, bint cut, bint holds_element) except -1
