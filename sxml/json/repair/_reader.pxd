# Reads one sloppy value in one pass. After a fault it builds no more, and only follows the brackets.

from sxml.base._text cimport Chars
from sxml.json._machine cimport DEFAULT_MAX_DEPTH
from sxml.json.repair._tokens cimport Token

cdef enum Outcome:
    WHOLE
    CUT
    BROKEN

cdef enum Expected:
    ITEM  # or a key, in an object
    COLON
    MEMBER_VALUE
    COMMA


cdef class SloppyReader:
    cdef bint builds  # if not, only the outcome counts

    # Results of the latest `read`.
    cdef Outcome outcome
    cdef object value  # as far as it could be read
    cdef Py_ssize_t end
    cdef Py_ssize_t fault_at  # -1 without a fault
    cdef str problem  # None for a token that is out of place
    cdef bint is_ambiguous
    cdef bint is_mended  # a string's backslashes were literal
    cdef bint has_quotes
    cdef bint has_object  # one with a key
    cdef bint has_bare_value
    cdef Py_ssize_t scalars
    cdef Py_ssize_t depth

    cdef str text
    cdef Chars chars
    cdef Token token
    cdef Expected expected
    cdef list containers
    cdef object key
    cdef list repeats  # (key, earlier value, later value, offset)
    cdef dict known_keys
    cdef Py_ssize_t fault_end
    cdef Py_ssize_t scalar_end  # of the previous token, if that was a scalar
    cdef bint is_python
    cdef bint may_be_python  # a string was read that Python would read otherwise
    cdef bint has_inner_quote
    cdef unsigned char closers[DEFAULT_MAX_DEPTH]
    cdef bint has_comma[DEFAULT_MAX_DEPTH]

    cdef int start(self, str text) except -1
    # From a bracket or a quote. If `may_be_prose`, it stops at a fault that comes before any sign of data.
    cdef Outcome read(self, Py_ssize_t start, bint may_be_prose) except *
    # The members that follow an early closer.
    cdef Outcome read_rest(self, Py_ssize_t start) except *
    cdef object error(self)


cpdef bint is_same_value(object one, object other) except -1
