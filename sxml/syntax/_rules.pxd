# A configuration as the engine reads it. grammar.py fills these in; they never change afterwards.

from sxml.syntax._filters cimport Trim
from sxml.syntax._markers cimport Context, Marker

cpdef enum Body:
    MARKUP
    RAW
    JSON

cpdef enum Unclosed:
    MARK
    REVERT
    CLOSE

cpdef enum Strategy:
    LENIENT
    STRICT
    SILENT


cdef class Rule:
    # How to read one tag. A declared child has a rule for each of its parents.
    cdef public str name  # None for the wildcard, and for the top level
    cdef public str closer  # equal to `closes` of the Marker that ends it
    cdef public bint streams  # confirm_at="open"
    cdef public Body body
    cdef public Unclosed unclosed
    cdef public Trim trim
    cdef public bint unescape
    cdef public bint is_plain  # with no filter, no value and no declared children
    cdef public bint declared  # in its parent's `children`
    cdef public tuple child_names  # None unless it declares its children
    cdef public bint reopens  # a second opener of its name ends it, instead of nesting
    cdef public Context context  # the markers inside it
    cdef public Context only_closer  # replaces `context` when OpeningSearch.all_text is set
    cdef public frozenset legal_closers  # inside it, an unmatched one of these is an error
    cdef public frozenset raw_closers  # of its raw children, if it has any
    cdef public Context after_closer  # what to look for after it: `raw_closers`, and the next opener

    # For a raw declared child
    cdef public Context followers  # what may come after its closer
    cdef public Marker parent_opener  # the follower that shows that two parents have merged
    cdef public bint repeats
    cdef public bint has_siblings


cdef class Grammar:
    cdef public Rule top
    cdef public bint wildcard  # every name is legal
    cdef public bint ignore_case
    cdef public Strategy strategy
    cdef public Py_ssize_t max_depth, max_buffer_size, max_size
    cdef public dict handlers  # None if there are none

    cdef public Rule start_rule  # of `start_inside`
    cdef public str start_name
    cdef public tuple optional_rules  # of the tags with `optional_open`
    cdef public Context opening  # the markers that show where the input starts; None without those options
