"""A reply that is nothing but a call's JSON, perhaps in a fence: small models often leave the markers out."""

cimport cython

from sxml.messages.dialects.readers._cursor cimport END, GOT, NO_PROSE, WAIT
from sxml.messages.dialects.readers._base cimport DONE, LONGEST_HEAD, NOT_A_CALL, WAITING, Syntax, Reader

from sxml.base.patterns import pattern
from sxml.messages.dialects.arguments.sloppy import unmarked_calls

# Every part is optional, so a match up to the end of the text means that a name may still come.
cdef object HEAD = pattern(
    r"""(?:```\w*+\s*+)?(?:\[\s*+)?"""
    r"""(?:\{\s*+(?:["']\w*+(?:["']\s*+(?::\s*+(?:["'](?P<name>[\w.:/-]*+)(?P<whole>["'])?)?)?)?)?)?"""
)


@cython.final
cdef class UnmarkedSyntax(Syntax):
    cdef Reader reader(self):
        return UnmarkedReader.__new__(UnmarkedReader)


@cython.final
@cython.internal
cdef class UnmarkedReader(Reader):
    cdef bint names_a_tool

    cdef int run(self) except -1:
        cdef Py_ssize_t total = self.cursor.tokenizer.total
        cdef int step
        tools = self.cursor.assembler.tools
        if not tools or self.cursor.calls or self.cursor.place != NO_PROSE or self.cursor.wrapper_end:
            return NOT_A_CALL
        if not self.names_a_tool:
            head = HEAD.match(self.cursor.written.slice(self.start, min(total, self.start + LONGEST_HEAD)))
            if not head["whole"]:
                may_go_on = self.start + head.end() == total and head.end() < LONGEST_HEAD
                return WAITING if may_go_on and self.cursor.at_end() == WAIT else NOT_A_CALL
            if head["name"] not in tools:
                return NOT_A_CALL
            self.names_a_tool = True
        step = self.cursor.scan(self.cursor.stops)
        if step == WAIT:
            return WAITING
        if step == END and self.cursor.finished_cut:
            return NOT_A_CALL
        cdef Py_ssize_t end = self.cursor.marker_start if step == GOT else total
        calls = unmarked_calls(self.cursor.written.slice(self.start, end), tools)
        for name, arguments in calls:
            self.open_call(name, None)
            self.add(arguments)
            self.call.repaired = True
            self.close_call()
        self.cursor.move_to(end)
        return DONE if calls else NOT_A_CALL
