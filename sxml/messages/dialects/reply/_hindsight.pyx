"""Correct a message in the light of later text. Deltas are never taken back, so these make none."""

from sxml.messages._assembler cimport PartialCall

from sxml.errors import ParseError
from sxml.messages.message import ToolCall

cdef str RAN_ON = "the rest of a value follows the call, so a value held the call's own closers"
cdef str QUOTED = "the call may only be quoted in a value of the broken call before it"


cdef int take_back_calls(Cursor cursor, str kind, str reason) except -1:
    cdef PartialCall call
    for call in cursor.calls:
        call.is_open = isinstance(call.verdict, ToolCall)
        cursor.assembler.reject_call(call, kind, reason)
    return 0


cdef int report_call(Assembler assembler, str name, str raw, str kind, str reason) except -1:
    """Add an invalid call for text that has already been sent as content or reasoning."""
    cdef PartialCall call = assembler.open_call(None)
    call.name = name
    call.text.append(raw, 0, len(raw))
    return assembler.reject_call(call, kind, reason)


cdef int audit_content(Cursor cursor, audit, Py_ssize_t before_calls, Py_ssize_t before_last_call) except -1:
    """The offsets are lengths of the content, and -1 if there is no call."""
    cdef Assembler assembler = cursor.assembler
    content = assembler.content.whole()
    if before_calls >= 0 and audit.continues_a_call(content[before_calls:]):
        return take_back_calls(cursor, "malformed", RAN_ON)
    attempt, stray = audit.inspect(content, assembler.tools, cursor.examples > 0)
    if attempt is not None:
        if audit.leaves_a_value_open(content[len(content) - len(attempt.text):max(before_last_call, 0)]):
            take_back_calls(cursor, "malformed", QUOTED)
        kind = "cut" if cursor.cut or cursor.finished_cut else "malformed"
        return report_call(assembler, attempt.name, attempt.text, kind, attempt.reason)
    if stray is not None:
        assembler.add_error(ParseError(f"the content holds the stray marker {stray!r}", "stray_marker"))
    return 0
