# Whether the input starts inside an element: `start_inside` and `optional_open`.

from sxml.syntax._rules cimport Grammar, Rule
from sxml._tokenizer cimport Tokenizer


cdef class OpeningSearch:
    cdef Grammar grammar
    cdef Rule inside  # the answer, or None for the top level
    cdef bint repeated  # the tokenizer's `tag` is that element's opener, written again

    cdef bint all_text  # a raw opener before its closer was never closed, and would swallow it

    cdef set undecided
    cdef Rule shield  # the raw element that the search is in
    cdef list shielded  # the markers met in it, which count only if it never closes

    cdef bint run(self, Tokenizer tokenizer) except -1
    cdef bint _find_optional_closer(self, Tokenizer tokenizer) except -1
    cdef bint _decides(self, markers) except -1
