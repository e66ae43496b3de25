"""Copies of a growing JSON value that share all that is finished."""

cimport cython
from cpython.object cimport PyObject
from libc.string cimport memcmp

from sxml.json._builder cimport Builder

cdef extern from "Python.h":
    """
    #ifdef Py_GIL_DISABLED
    #define sxml_has_one_owner(item) 0
    #else
    #define sxml_has_one_owner(item) (Py_REFCNT(item) == 1)
    #endif
    """
    bint sxml_has_one_owner(PyObject *item)
    PyObject *PyList_GET_ITEM(object items, Py_ssize_t index)
    PyObject **PySequence_Fast_ITEMS(object items)

cdef enum:
    LONG_LIST = 32
    SPARES = 3  # a reader's loop often holds the last copy or two while it asks for the next


@cython.final
cdef class Snapshots:
    """Only the open containers are copied, and a long list is not even that once its last copy was let go."""

    cdef dict spares  # by depth: recent copies of the list that is open there

    def __cinit__(self):
        self.spares = {}

    def take(self, Builder parser not None):
        cdef Py_ssize_t level
        with cython.critical_section(self, parser):
            if parser.depth == 0:
                return parser.value
            root = container = self._copy(parser.value, 0)
            for level in range(1, parser.depth):
                step = parser.step_at(level - 1)
                inner = self._copy(container[step], level)
                container[step] = inner
                container = inner
            return root

    cdef object _copy(self, object container, Py_ssize_t level):
        if type(container) is not list or len(container) < LONG_LIST:
            return container.copy()
        cdef list live = container, spares = self.spares.setdefault(level, []), spare
        cdef Py_ssize_t index, kept
        for index in range(len(spares)):
            if sxml_has_one_owner(PyList_GET_ITEM(spares, index)):
                spare = spares.pop(index)
                kept = len(spare) - 1  # its last item may have been open
                if 0 < kept <= len(live) and start_alike(spare, live, kept):
                    spare[kept:] = live[kept:]
                    spares.append(spare)
                    return spare
                break
        spare = live.copy()
        spares.append(spare)
        if len(spares) > SPARES:
            del spares[0]
        return spare


cdef inline bint start_alike(list one, list other, Py_ssize_t count) noexcept:
    """A copy's reader may have changed it. Comparing addresses is far cheaper than copying references."""
    return memcmp(PySequence_Fast_ITEMS(one), PySequence_Fast_ITEMS(other), count * sizeof(PyObject *)) == 0
