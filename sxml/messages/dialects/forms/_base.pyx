"""What every way of writing calls shares."""

cimport cython

from sxml.syntax._markers cimport NEVER, Marker
from sxml.messages.dialects._cursor cimport OTHER


cdef Context literals(markers):
    """A context inside a call, where backticks mean nothing. Each item is a literal, a Marker or None."""
    found = [Marker(marker) if isinstance(marker, str) else marker for marker in markers if marker]
    return Context(found, mentions=NEVER)


cdef str checked_marker(str name, marker):
    if not isinstance(marker, str) or not marker.strip():
        raise ValueError(f"{name} is a literal marker such as '<tool_call>', not {marker!r}")
    return str(marker)


def _rebuild(kind, args, options):
    return kind(*args, **options)


cdef class Form:
    def __cinit__(self, *args, **options):
        self.starts = self.leads = self.ends = self.follows = ()
        self.arguments = (args, options)

    def __reduce__(self):
        return _rebuild, (type(self), *self.arguments)

    def __repr__(self):
        args, options = self.arguments
        written = [*map(repr, args), *[f"{name}={value!r}" for name, value in options.items()]]
        return f"{type(self).__name__}({', '.join(written)})"

    cdef Reader reader(self):
        raise TypeError("Form is only a base class; use one of its subclasses, such as TaggedCalls")


cdef class Reader:
    cdef int run(self) except -1:
        """Read as far as the input goes, and return a Result. At the end of input that is never WAITING."""
        return NOT_A_CALL

    cdef int open_call(self, str name, str call_id) except -1:
        """Commit: from here on the text is a call, good or not."""
        self.cursor.kept = -1
        self.call = self.cursor.assembler.open_call(call_id)
        return self.cursor.assembler.add_name(self.call, name)

    cdef int close_call(self) except -1:
        self.cursor.assembler.finish_call(self.call)
        self.call = None
        return DONE

    cdef int cut(self) except -1:
        if self.call is None:
            self.open_call("", None)
        self.cursor.assembler.cut_call(self.call)
        self.cursor.cut = True
        self.cursor.move_to(self.cursor.tokenizer.total)
        return DONE

    cdef int reject(self, str reason) except -1:
        self.cursor.assembler.reject_call(self.call, "malformed", reason)
        self.call = None
        return DONE

    cdef int read_head(self, Context ends) except -1:
        """Scan to the end of a name, leaving it unread. Returns a Step: OTHER if it is too long to be one."""
        cdef int step = self.cursor.scan(ends)
        return OTHER if self.cursor.marker_start - self.cursor.position > LONGEST_HEAD else step

    cdef int cut_in_head(self) except -1:
        """The input ends in a name. Several words are prose, and so is one that the model stopped on."""
        head = self.cursor.tokenizer.slice(self.cursor.position, self.cursor.tokenizer.total)
        words = head.partition("<")[0].partition("=")[0].split()
        if len(words) > 1 or (self.cursor.stopped and words):
            return NOT_A_CALL
        return self.cut()


cdef Attempt new_attempt(Cursor cursor):
    """For the opener that the cursor has just got. The text before it must have been read."""
    cdef Attempt attempt = Attempt.__new__(Attempt)
    attempt.cursor, attempt.forms = cursor, <tuple>cursor.marker.action
    attempt.start, attempt.end = cursor.marker_start, cursor.marker_end
    if cursor.kept < 0:
        cursor.kept = cursor.position
    return attempt


@cython.final
cdef class Attempt:
    cdef int run(self) except -1:
        cdef int result
        while True:
            if self.reader is None:
                if self.tried == len(self.forms):
                    return NOT_A_CALL
                self.reader = (<Form?>self.forms[self.tried]).reader()
                self.reader.cursor, self.reader.start = self.cursor, self.start
                self.cursor.move_to(self.end)
                self.tried += 1
            result = self.reader.run()
            if result != NOT_A_CALL:
                return result
            self.reader = None
