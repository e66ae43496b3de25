# Finds markers in a stream of chunks. It returns their offsets, and whatever lies between them is text.
#
# For each chunk, call `feed`, `reveal`, then `next` until it returns MORE, and last `release`. Markers
# come one at a time, because each can change which markers count after it.

from sxml.syntax._fences cimport IN_ORDINARY_LINE, Fences
from sxml.syntax._markers cimport LINE_BREAK, Context, Match, Mentions, Window, flags_of
from sxml.base._text cimport FIXED_STEPS, Chars, Rope, char_at, chars_of

cdef enum:
    SHORT_CHUNK = 24  # for a longer one, memchr is faster than a table


cdef class Tokenizer:
    cdef Window window
    cdef str chunk  # the window's text, unless earlier input is still held
    cdef Rope held
    cdef bint holding  # the window shows `held`, not `chunk`
    cdef Py_ssize_t total  # characters fed
    cdef Py_ssize_t position  # everything before it is text, or a marker that was returned
    cdef int phase
    cdef Match tag  # the marker that `next` found
    cdef Match ahead  # the marker that follows it, or that `peek` found
    cdef bint peeking

    cdef Py_ssize_t line_position  # backticks are counted up to here
    cdef bint odd_ticks  # the line has an odd number of them so far
    cdef int tick_run  # how many stand directly before `line_position`, up to 2
    cdef bint in_string  # of a JSON body
    cdef bint escaped
    cdef Fences fences

    cdef int feed(self, str chunk) except -1
    cdef int next(self, Context context) except -1
    cdef int peek(self, Context context, Py_ssize_t position) except -1
    cdef bint ends_in_marker(self, Context context) except -1
    cdef void reject(self) noexcept
    cdef void seek(self, Py_ssize_t position) noexcept
    cdef void restart(self) noexcept
    cdef str source(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t *offset)
    cdef str slice(self, Py_ssize_t start, Py_ssize_t end)
    cdef int release(self, Py_ssize_t keep_from) except -1

    cdef inline bint _search(self, Context context) noexcept
    cdef Py_ssize_t _search_json(self, Context context, Py_ssize_t index, Py_ssize_t stop) noexcept
    cdef inline int _confirm(self, Context context) except -1
    cdef inline int _is_mention(self, Mentions mentions) noexcept
    cdef void _track_line(self, Py_ssize_t position) noexcept


cdef inline void reveal(Tokenizer tokenizer, Py_ssize_t stop, bint final) noexcept:
    """Let `next` read up to `stop`. Stopping at a limit makes it fail at the same offset for any chunks."""
    tokenizer.window.stop, tokenizer.window.final = stop, final


cdef inline bint pass_plain(Tokenizer tokenizer, Context context, str chunk) noexcept:
    """The shortcut for most chunks: if this one is short and all text, consume it and return True."""
    cdef Chars chars = chars_of(chunk)
    cdef Py_ssize_t index
    cdef unsigned char flags = 0
    if tokenizer.holding or tokenizer.escaped or not 0 < chars.length <= SHORT_CHUNK:
        return False
    if context.skip_fences and (tokenizer.fences is None or tokenizer.fences.state != IN_ORDINARY_LINE):
        return False
    if chars.kind == 1 and chars.length <= FIXED_STEPS:
        for index in range(FIXED_STEPS):
            flags |= context.table[(<const unsigned char *>chars.data)[min(index, chars.length - 1)]]
    elif chars.kind == 1:
        for index in range(chars.length):
            flags |= context.table[(<const unsigned char *>chars.data)[index]]
    else:
        for index in range(chars.length):
            flags |= flags_of(context, char_at(&chars, index))
    if flags:
        if flags != LINE_BREAK:
            return False
        tokenizer.odd_ticks = False
    tokenizer.tick_run = 0
    tokenizer.total += chars.length
    return True
