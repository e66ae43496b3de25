"""What every way of writing calls shares."""

cimport cython

from sxml._tokenizer cimport Tokenizer, reveal
from sxml.syntax._markers cimport NEVER, Marker
from sxml.messages.dialects._cursor cimport GOT, IN_SENTENCE, NO_PROSE, OTHER

import re

from sxml.messages.dialects.forms.opener import Opener

cdef enum:
    MOST_KNOWN_HEADS = 512

# At most one word, and then perhaps attributes or the start of a marker.
cdef object START_OF_HEAD = re.compile(r"""\s*+(?:["']?\w[^\s=<]*+\s*+)?(?:[=<`].*)?""", re.S).fullmatch
cdef object END_OF_SENTENCE = re.compile(r" \w+[.!?]\s*").fullmatch


cdef Context literals(markers):
    """A context inside a call, where backticks mean nothing. Each item is a literal, a Marker or None."""
    found = [Marker(marker) if isinstance(marker, str) else marker for marker in markers if marker]
    return Context(found, mentions=NEVER)


cdef str checked_marker(str name, marker):
    if not isinstance(marker, str) or not marker.strip():
        raise ValueError(f"{name} is a literal marker such as '<tool_call>', not {marker!r}")
    return str(marker)


cdef object checked_opener(str name, opener):
    if not isinstance(opener, Opener):
        raise TypeError(f"{name} is an Opener, such as Opener('<function=', '>'), not {opener!r}")
    return opener


cdef tuple read_opener(opener, dict known, str head):
    """`opener.read`. A model uses the same few names again and again, so `known` remembers them."""
    cdef tuple found = known.get(head)
    if found is None:
        found = opener.read(head)
        if len(known) >= MOST_KNOWN_HEADS:
            known.clear()
        known[head] = found
    return found


def _rebuild(kind, args, options):
    return kind(*args, **options)


cdef class Form:
    def __cinit__(self, *args, **options):
        self.starts = self.leads = self.ends = self.follows = self.inner = self.value_markers = ()
        self.arguments = (args, options)

    def __reduce__(self):
        return _rebuild, (type(self), *self.arguments)

    def __repr__(self):
        args, options = self.arguments
        written = [*map(repr, args), *[f"{name}={value!r}" for name, value in options.items()]]
        return f"{type(self).__name__}({', '.join(written)})"

    cdef Reader reader(self):
        raise TypeError("Form is only a base class; use one of its subclasses, such as TaggedCalls")


cdef class Reader(Taker):
    cdef int run(self) except -1:
        """Read as far as the input goes, and return a Result. At the end of input that is never WAITING."""
        return NOT_A_CALL

    cdef int add(self, str text) except -1:
        return self.cursor.assembler.add_arguments(self.call, text)

    cdef int wait_in_text(self, Context plain) noexcept:
        self.cursor.wait(self, plain)
        return WAITING

    cdef int open_call(self, str name, str call_id) except -1:
        """Commit: from here on the text is a call, good or not."""
        self.cursor.kept = -1
        self.call = self.cursor.assembler.open_call(call_id)
        if not self.cursor.rehearsing:
            self.cursor.calls.append(self.call)
        return self.cursor.assembler.add_name(self.call, name)

    cdef bint is_example(self, str name) except -1:
        """Whether a call with no wrapper around it only shows, in prose, what a call looks like."""
        if self.cursor.place == NO_PROSE or self.cursor.wrapper_end is not None:
            return False
        tools = self.cursor.assembler.tools
        if name in tools if tools else self.cursor.place != IN_SENTENCE:
            return False
        self.cursor.saw_example = True
        return True

    cdef int close_call(self) except -1:
        if not self.cursor.rehearsing:  # a tool's validators run once
            self.cursor.assembler.finish_call(self.call)
        self.call = None
        return DONE

    cdef int cut(self) except -1:
        """At an END. What there is of a name stays in the call's `raw`."""
        rest, self.cursor.kept = self.cursor.take_to_end(), -1
        if self.call is None:
            self.open_call("", None)
            self.call.text.append(rest, 0, len(rest))
        self.cursor.assembler.cut_call(self.call)
        self.cursor.cut = self.cursor.stumbled = True
        return DONE

    cdef int reject(self, str reason) except -1:
        self.cursor.assembler.reject_call(self.call, "malformed", reason)
        self.call, self.cursor.stumbled = None, True
        return DONE

    cdef int read_head(self, Context ends) except -1:
        """Scan to the end of a name, leaving it unread. Returns a Step: OTHER if it is too long to be one."""
        cdef Tokenizer tokenizer = self.cursor.tokenizer
        cdef Py_ssize_t stop = min(self.cursor.position + 2 * LONGEST_HEAD, tokenizer.total)
        cdef bint final = tokenizer.window.final
        reveal(tokenizer, stop, final and stop == tokenizer.total)  # or each opener could search it all
        cdef int step = self.cursor.scan(ends)
        reveal(tokenizer, tokenizer.total, final)
        if step != GOT and stop < tokenizer.total:
            return OTHER
        return OTHER if self.cursor.marker_start - self.cursor.position > LONGEST_HEAD else step

    cdef int cut_in_head(self) except -1:
        """The input ends where a name should be. Several words are prose."""
        head = self.cursor.tokenizer.slice(self.cursor.position, self.cursor.tokenizer.total)
        if not START_OF_HEAD(head) or END_OF_SENTENCE(head):
            return NOT_A_CALL
        return self.cut_unless_stopped()

    cdef int cut_unless_stopped(self) except -1:
        """At an END just after the opener. Prose can end so too: then it is kept, but not as complete."""
        if not self.cursor.stopped:
            return self.cut()
        self.cursor.cut = True
        return NOT_A_CALL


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
