# Path subscriptions: patterns become one automaton, which takes a step as each value starts.

from sxml.json._builder cimport Builder, Observer


cdef class Subscriptions(Observer):
    cdef list entries  # every Subscription, in order
    cdef bint stale  # `entries` grew since the automaton was chosen
    cdef list active  # the entries that the automaton's numbers refer to
    cdef list states  # for each depth, the State of the value there, or None if no pattern can reach it
    cdef list watches  # the open values that a pattern matched, outermost first
    cdef list listeners  # the Subscriptions of on_update

    cdef object subscribe(self, object pattern, object callback, str mode)
    cdef object listen(self, object callback)
    cdef int report_growth(self, Builder builder) except -1
    cdef int report_update(self, object value, bint complete) except -1
    cdef void restart(self) noexcept
    cdef int _refresh(self, Builder builder, Py_ssize_t open_values) except -1
    cdef int _enter(self, Builder builder, Py_ssize_t depth, object value) except -1
