cdef enum Rank:
    NO_RANK
    DOUBTFUL  # [1, 2] that only starts a line, or {name: string} in a sentence
    IN_SENTENCE
    ON_OWN_LINE
    FENCED


cdef class Ranking:
    cdef object admits  # the schema's test, which settles a tie; or None
    cdef bint wants_one  # for a tool's arguments: any second value is a rival, whatever its rank

    cdef Rank rank  # of the best candidate, which is `value` or `error`
    cdef object value, error
    cdef object cut  # the IncompleteError, if the text ends inside a candidate
    cdef Py_ssize_t rival_at  # where another value of that rank starts, or 0
    cdef int admitted  # how many values of that rank the schema admits, up to 2; -1 until it is asked

    cdef bint add_value(self, Rank rank, object value, Py_ssize_t start) except -1  # true if it leads now
    cdef void add_error(self, Rank rank, object error) except *
    cdef bint would_report(self, Rank rank) noexcept
    cdef void forget(self) noexcept
    cdef int raise_fault(self) except -1
    cdef object only_value(self)
