# Calls whose arguments are JSON. The JSON machine says where they end, so a marker in a string is text.

from sxml.syntax._markers cimport Context
from sxml.json._machine cimport Machine
from sxml.messages.dialects.forms._base cimport Reader


cdef class ArgumentsReader(Reader):
    # Reads the JSON of an open call, and its closer if it has one.
    cdef int state
    cdef Machine machine
    cdef Context closer  # None if the call ends with its JSON
    cdef Context after_value

    cdef int read_arguments(self) except -1
    cdef int read_value(self) except -1
    cdef int read_closer(self) except -1
    cdef int read_sloppy(self) except -1


cdef Py_ssize_t feed_until_broken(Machine machine, str text, Py_ssize_t start, Py_ssize_t end) except -1
cdef int scan_sloppy(Reader reader, Context closer) except -1
