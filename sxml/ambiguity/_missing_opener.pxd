# Whether the input starts inside an element: `start_inside` and `optional_open`.

from sxml.syntax._rules cimport Grammar, Rule
from sxml._tokenizer cimport Tokenizer


cdef class OpeningSearch:
    cdef Grammar grammar
    cdef Rule inside  # the element that it starts in, or None
    cdef bint repeated  # the tokenizer's `tag` is that element's opener, written again

    cdef bint all_text  # its content is not parsed, since an unclosed raw opener in it would hide its closer

    cdef set undecided  # the optional_open rules whose opener has not been seen
    cdef Rule open_raw  # the raw element that the search is in
    cdef list markers  # the markers met in it, which count only if it never closes

    cdef bint run(self, Tokenizer tokenizer) except -1
    cdef bint _find_optional_closer(self, Tokenizer tokenizer) except -1
    cdef bint _decides(self, markers) except -1
