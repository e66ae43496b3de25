"""Look ahead once, at the start, so that the processor can begin in the right element."""

cimport cython

from sxml.syntax._markers cimport FOUND, MORE, Marker
from sxml.syntax._rules cimport MARKUP


@cython.final
cdef class OpeningSearch:
    def __cinit__(self, Grammar grammar not None):
        self.grammar = grammar
        if grammar.start_rule is None:
            self.undecided, self.markers = set(grammar.optional_rules), []

    cdef bint run(self, Tokenizer tokenizer) except -1:
        """Return True once `inside` is known. The tokenizer is then where parsing begins."""
        cdef int outcome
        if self.grammar.start_rule is None:
            if not self._find_optional_closer(tokenizer):
                return False
            tokenizer.seek(0)
            return True
        outcome = tokenizer.peek(self.grammar.opening, 0)
        self.inside, self.repeated = self.grammar.start_rule, outcome == FOUND
        if self.repeated:
            tokenizer.tag, tokenizer.position = tokenizer.ahead, tokenizer.ahead.end
        return outcome != MORE

    cdef bint _find_optional_closer(self, Tokenizer tokenizer) except -1:
        """A closer inside a raw element counts only if that element never closes."""
        cdef Marker marker
        cdef Rule rule
        while tokenizer.next(self.grammar.opening) == FOUND:
            marker = <Marker>tokenizer.tag.marker
            rule = marker.action
            if self.open_raw is not None and marker.closes == self.open_raw.closer:
                self.open_raw, self.markers = None, []
                continue
            self.markers.append(marker)
            if self.open_raw is None or rule is self.open_raw:
                if self._decides(self.markers):
                    return True
                is_raw = rule is not None and rule.body != MARKUP and not tokenizer.tag.self_closing
                self.open_raw, self.markers = rule if is_raw else None, []
        if tokenizer.window.final:
            self._decides(self.markers)
        return tokenizer.window.final

    cdef bint _decides(self, markers) except -1:
        cdef Marker marker
        cdef Rule rule
        for marker in markers:
            self.undecided.discard(marker.action)
            for rule in self.grammar.optional_rules:
                if rule.closer == marker.closes and rule in self.undecided:
                    self.inside, self.all_text = rule, self.open_raw is not None
                    return True
        return not self.undecided
