"""Look ahead once, at the start, so that the processor can begin in the right element."""

cimport cython

from sxml.syntax._markers cimport FOUND, MORE, Marker
from sxml.syntax._rules cimport MARKUP


@cython.final
cdef class OpeningSearch:
    def __cinit__(self, Grammar grammar not None):
        self.grammar = grammar
        if grammar.start_rule is None:
            self.undecided, self.shielded = set(grammar.optional_rules), []

    cdef bint run(self, Tokenizer tokenizer) except -1:
        """True once it is known. The tokenizer then stands where parsing begins."""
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
        """A closer in a whole raw element is that element's text; after a stray raw opener it is not."""
        cdef Marker marker
        cdef Rule rule
        while tokenizer.next(self.grammar.opening) == FOUND:
            marker = <Marker>tokenizer.tag.marker
            rule = marker.action
            if self.shield is not None and marker.closes == self.shield.closer:
                self.shield, self.shielded = None, []
                continue
            self.shielded.append(marker)
            if self.shield is None or rule is self.shield:
                if self._decides(self.shielded):
                    return True
                is_raw = rule is not None and rule.body != MARKUP and not tokenizer.tag.self_closing
                self.shield, self.shielded = rule if is_raw else None, []
        if tokenizer.window.final:
            self._decides(self.shielded)
        return tokenizer.window.final

    cdef bint _decides(self, markers) except -1:
        cdef Marker marker
        cdef Rule rule
        for marker in markers:
            self.undecided.discard(marker.action)
            for rule in self.grammar.optional_rules:
                if rule.closer == marker.closes and rule in self.undecided:
                    self.inside, self.all_text = rule, self.shield is not None
                    return True
        return not self.undecided
