# cython: autotestdict=False, binding=False
"""Reads the texts that need no repair, which is most of them."""

from sxml.json._machine cimport DEFAULT_MAX_SIZE, IN_STRING, Machine

from sxml.errors import IncompleteError, LimitError, ParseError


def read_well_formed(str text not None, default, /):
    """The value, or `default` if the text is not RFC 8259, repeats a key or has literal backslashes.

    A well-formed object or array that is cut off raises IncompleteError, so that nobody tries to repair it.
    """
    cdef Py_ssize_t limit = DEFAULT_MAX_SIZE
    if len(text) > limit:
        raise LimitError(f"the input runs past max_size={limit}", "max_size", limit)
    cdef Machine machine = read_strictly(text)
    if machine is None or machine.has_literal_backslash or machine.has_repeated_key:
        return default
    if machine.done:
        return machine.value
    if machine.state == IN_STRING and (machine.may_be_literal or text.rstrip().endswith(("}", "]", "```"))):
        return default  # the writer may have finished, and lost a quote
    problem = f"the JSON value is cut off (at offset {len(text)})"
    raise IncompleteError(problem, "incomplete_json", len(text), path=(), partial=machine.value)


def is_well_formed(str text not None, /):
    cdef Machine machine = read_strictly(text)
    return machine is not None and machine.done


cdef Machine read_strictly(str text):
    """The machine after the text, or None unless that is RFC 8259 or the start of an object or array."""
    cdef Machine machine = Machine.__new__(Machine)
    machine.strict = True
    try:
        machine.feed_all(text, 0, len(text))
        if machine.depth == 0:
            machine.finish()
    except ParseError:
        return None
    return None if text[0] == "\ufeff" else machine
