"""Picks the answer among a text's candidates. The best rank wins, and a cut candidate overrules them all."""

from sxml.json.repair._reader cimport is_same_value

from sxml.errors import IncompleteError, ParseError


cdef class Ranking:
    cdef bint add_value(self, Rank rank, object value, Py_ssize_t start) except -1:
        if self.wants_one and self.rank != NO_RANK:
            self.rival_at, self.admitted = self.rival_at or start, 0
        elif rank > self.rank:
            self.rank, self.value, self.error, self.rival_at, self.admitted = rank, value, None, 0, -1
            return True
        elif rank == self.rank and not (self.error or self.admitted == 2 or is_same_value(self.value, value)):
            self.rival_at = self.rival_at or start
            if self.admits is None:
                self.admitted = 2
                return False
            if self.admitted < 0:
                self.admitted = bool(self.admits(self.value))
            if self.admits(value):
                self.value, self.admitted = value, self.admitted + 1
        return False

    cdef void add_error(self, Rank rank, object error) except *:
        if isinstance(error, IncompleteError):
            self.cut = error
        elif self.would_report(rank):
            self.rank, self.error, self.value = rank, error, None

    cdef bint would_report(self, Rank rank) noexcept:
        return rank > self.rank or (self.error is None and (rank == self.rank or self.wants_one))

    cdef void forget(self) noexcept:
        self.rank, self.rival_at = NO_RANK, 0
        self.value = self.error = self.cut = None

    cdef int raise_fault(self) except -1:
        if self.cut is not None or self.error is not None:
            raise self.cut or self.error
        return 0

    cdef object only_value(self):
        if self.rival_at and self.admitted != 1:
            problem = "a second JSON value follows the first, and only one can count"
            raise ParseError(f"{problem} (at offset {self.rival_at})", "ambiguous", self.rival_at, path=())
        return self.value
