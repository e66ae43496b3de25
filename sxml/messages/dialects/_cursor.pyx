"""Steps over the tokenizer: expect a marker, scan for one, or take the text as it comes."""

cimport cython

from sxml.syntax._markers cimport FOUND, MORE


@cython.final
cdef class Cursor:
    cdef int expect(self, Context context) except -1:
        """Look at what follows `position`, after white space. A stop token counts as the END."""
        cdef Tokenizer tokenizer = self.tokenizer
        cdef int step = tokenizer.peek(context, self.position)
        self.marker_start, self.marker_end = tokenizer.ahead.start, tokenizer.ahead.end
        if step == FOUND:
            self.marker = <Marker>tokenizer.ahead.marker
        if step != OTHER:
            return step
        if tokenizer.window.final and tokenizer.ends_in_marker(context):
            return END
        step = tokenizer.peek(self.stops, self.marker_start)
        if step == FOUND:
            self.stopped = True
            return END
        return step

    cdef int scan(self, Context context) except -1:
        """Find the next marker. Whatever the Step, the text up to `marker_start` is no part of one."""
        cdef Tokenizer tokenizer = self.tokenizer
        if tokenizer.next(context) == MORE:
            self.marker_start = self.marker_end = tokenizer.position
            return END if tokenizer.window.final else WAIT
        self.marker = <Marker>tokenizer.tag.marker
        self.marker_start, self.marker_end = tokenizer.tag.start, tokenizer.tag.end
        return GOT

    cdef str take_text(self):
        """The text from `position` up to `marker_start`."""
        cdef Py_ssize_t start = self.position
        if self.marker_start <= start:
            return ""
        self.position = self.marker_start
        return self.tokenizer.slice(start, self.marker_start)

    cdef str rest(self, Py_ssize_t *start, Py_ssize_t *end):
        """All the unread text, as a span of the str returned, for a body that finds its own end."""
        cdef Tokenizer tokenizer = self.tokenizer
        cdef Py_ssize_t stop = tokenizer.total
        if tokenizer.holding:  # then this is a copy, and a short body must not pay for a long input
            stop = min(stop, self.position + 4096)
        text = tokenizer.source(self.position, stop, start)
        end[0] = start[0] + stop - self.position
        return text

    cdef void move_to(self, Py_ssize_t position) noexcept:
        self.position = position
        self.tokenizer.seek(position)

    cdef void accept(self) noexcept:
        self.move_to(self.marker_end)
