"""The tables that options compile to. Their fields are in the .pxd."""

cimport cython


@cython.final
cdef class Rule:
    pass


@cython.final
cdef class Grammar:
    pass
