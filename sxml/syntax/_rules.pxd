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
    # One tag, in one place: a declared child has a rule for each parent.
    cdef public str name  # None for the wildcard, and for the top level
    cdef public str closer  # what its closer's Marker.closes is
    cdef public bint streams  # confirm_at="open"
    cdef public Body body
    cdef public Unclosed unclosed
    cdef public Trim trim
    cdef public bint unescape
    cdef public bint is_plain  # with no filter, no value and no declared children
    cdef public bint declared  # in its parent's `children`
    cdef public tuple child_names  # None unless it declares its children
    cdef public bint reopens  # its own opener ends it
    cdef public Context context  # the markers inside it
    cdef public Context only_closer  # for `optional_open`, when what it holds cannot be read as markup
    cdef public frozenset legal_closers  # those that are stray, and not just text, inside it
    cdef public frozenset raw_closers  # of its raw children, if it has any
    cdef public Context after_closer  # those closers, and the openers that may come next

    # For a raw declared child
    cdef public Context followers  # what may come after its closer
    cdef public Marker parent_opener  # one of them, which betrays two merged parents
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
    cdef public Context opening  # the markers that decide either; None if neither is set
