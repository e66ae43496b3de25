"""Gives the value that a growing JSON text had at any earlier moment. Values share their finished parts."""

cimport cython
from cpython.object cimport PyObject
from libc.string cimport memcmp

from sxml.base._text cimport is_unshared
from sxml.json._builder cimport Builder, Observer

from threading import Lock

from sxml.errors import SxmlError
from sxml.json import JsonParser

cdef extern from "Python.h":
    PyObject *PyList_GET_ITEM(object items, Py_ssize_t index)
    PyObject **PySequence_Fast_ITEMS(object items)

cdef enum:
    LONG_LIST = 32
    LONG_DICT = 256
    SPARES = 3  # a reader's loop often holds the last copy or two while it asks for the next


@cython.final
cdef class History:
    """The pieces of one JSON text, and its value after any number of them.

    It has a parser of its own, so that nothing a reader does to a value can reach the validation.
    """

    cdef readonly list pieces
    cdef Builder parser
    cdef Snapshots snapshots
    cdef Py_ssize_t parsed
    cdef object lock

    def __cinit__(self):
        self.pieces, self.lock = [], Lock()

    def value_after(self, Py_ssize_t count):
        with self.lock:
            if self.parser is None or count < self.parsed:
                self.parser, self.parsed = JsonParser(fail_fast=True), 0
                self.snapshots = Snapshots.__new__(Snapshots)
                self.parser.observer = self.snapshots
            text, self.parsed = "".join(self.pieces[self.parsed:count]), max(count, 0)
            try:
                self.parser.write(text)
            except SxmlError:
                pass  # the value stays as it was before the fault
            return self.snapshots.take(self.parser)


@cython.final
@cython.internal
cdef class Snapshots(Observer):
    """Copies the containers that are still open. For a long one, it reuses a copy that nobody holds."""

    cdef dict levels  # by depth, for the long container that is open there

    def __cinit__(self):
        self.levels = {}

    cdef int started(self, Builder builder, object value) except -1:
        if self.levels:
            self.levels.pop(builder.depth, None)  # what was open there has closed
            if builder.in_object and (level := self.levels.get(builder.depth - 1)) is not None:
                (<Spares>level).keys.append(builder.key)
        return 0

    cdef object take(self, Builder parser):
        cdef Py_ssize_t depth
        if parser.depth == 0:
            return parser.value
        root = container = self._copy(parser, parser.value, 0)
        for depth in range(1, parser.depth):
            step = parser.step_at(depth - 1)
            inner = self._copy(parser, container[step], depth)
            container[step] = inner
            container = inner
        return root

    cdef object _copy(self, Builder parser, object live, Py_ssize_t depth):
        if len(live) < (LONG_LIST if type(live) is list else LONG_DICT):
            return live.copy()
        cdef Spares spares = self.levels.get(depth)
        if spares is None:
            spares = self.levels[depth] = Spares.__new__(Spares)
            if type(live) is dict:
                spares.keys.append(parser.step_at(depth))
        return spares.copy(live)


@cython.final
@cython.internal
cdef class Spares:
    """Recent copies of one container. A copy that nobody holds any more is updated and used again."""

    cdef list copies
    cdef list marks  # for each copy: its length, and how many of `keys` it has
    cdef list keys   # those written since the first copy, repeats too

    def __cinit__(self):
        self.copies, self.marks, self.keys = [], [], []

    cdef object copy(self, object live):
        cdef Py_ssize_t index
        spare = None
        for index in range(len(self.copies)):
            if is_unshared(PyList_GET_ITEM(self.copies, index)):
                spare = self.copies.pop(index)
                length, written = self.marks.pop(index)
                if len(spare) != length or not self._update(spare, live, written):
                    spare = None
                break
        if spare is None:
            spare = live.copy()
        self.copies.append(spare)
        self.marks.append((len(spare), len(self.keys)))
        if len(self.copies) > SPARES:
            del self.copies[0], self.marks[0]
        return spare

    cdef bint _update(self, object spare, object live, Py_ssize_t written) except -1:
        """The copy's last value may have been open, so that is written again."""
        cdef Py_ssize_t kept = len(spare) - 1
        if type(live) is dict:
            for key in self.keys[written - 1:]:
                if key in live:
                    spare[key] = live[key]
            return True
        if not 0 < kept <= len(live) or not start_alike(spare, live, kept):
            return False
        spare[kept:] = live[kept:]
        return True


cdef inline bint start_alike(list one, list other, Py_ssize_t count) noexcept:
    """A copy's reader may have changed it. Comparing addresses is far cheaper than copying references."""
    return memcmp(PySequence_Fast_ITEMS(one), PySequence_Fast_ITEMS(other), count * sizeof(PyObject *)) == 0
