"""Tell a placeholder, a type parameter or loose HTML from an element that lacks its closer."""

cdef frozenset BREAKS = frozenset({"br", "hr", "img"})  # no element even in a reply that was cut
cdef frozenset HTML_WITHOUT_CLOSER = frozenset(
    "area base col embed input link meta param source track wbr "  # these have none
    "body caption colgroup dd dt head html li optgroup option p rp rt tbody td tfoot th thead tr".split()
)
cdef object reasoning_openers = None


cdef bint is_prose(str name, Neighbours around, bint cut, bint holds_element) except -1:
    """For an opener in a reply that was cut, or one with a finished element after it."""
    name = name.lower()
    if name in BREAKS:
        return True
    if cut:
        return not holds_element and _is_ascii_word(around.before) and not _is_reasoning(name)
    if name in HTML_WITHOUT_CLOSER:
        return True
    cdef bint ends_word = around.before.isalnum() or around.before == "_"
    cdef bint starts_sentence = around.mark in "\n\r.!?>"
    cdef bint touches_content = around.after.isalnum() or around.after in "<{["
    cdef bint ends_line = around.after in "\n\r"
    if _is_reasoning(name):
        return not (ends_word or starts_sentence or touches_content or ends_line)
    if ends_word or touches_content:
        return ends_word
    if not starts_sentence:
        return True
    return around.second.islower() if around.after in " \t" else not ends_line


cdef inline bint _is_ascii_word(Py_UCS4 point) noexcept:
    return "a" <= point <= "z" or "A" <= point <= "Z" or "0" <= point <= "9" or point == "_"


cdef bint _is_reasoning(str name) except -1:
    global reasoning_openers
    if reasoning_openers is None:  # it loads the dialects, which import this engine
        from sxml.json.repair.markers import reasoning_markers

        reasoning_openers = reasoning_markers().closer_of
    return f"<{name}>" in reasoning_openers
