from sxml.messages._assembler cimport Assembler
from sxml.messages.dialects.readers._cursor cimport Cursor


cdef int take_back_calls(Cursor cursor, str kind, str reason) except -1
cdef int report_call(Assembler assembler, str name, str raw, str kind, str reason) except -1
cdef int audit_content(Cursor cursor, audit, Py_ssize_t before_calls, Py_ssize_t before_last_call) except -1
