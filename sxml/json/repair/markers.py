"""The markers of reasoning, for a reply whose dialect is not known."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from sxml.base.reasoning import HARMONY_ANALYSIS, REASONING_PAIRS


class ReasoningMarkers(NamedTuple):
    """In lower case. The patterns ignore case."""

    any: re.Pattern[str]
    lone_closer: re.Pattern[str]  # those that end reasoning which the prompt opened
    closer_of: dict[str, re.Pattern[str]]
    start: re.Pattern[str]  # the first character of one
    prefixes: frozenset[str]
    longest: int

    def unfinished_at(self, text: str, start: int) -> int:
        """Where the text ends in what may become a marker, or else its length."""
        for first in self.start.finditer(text, max(start, len(text) - self.longest)):
            if text[first.start() :].lower() in self.prefixes:
                return first.start()
        return len(text)


@cache
def reasoning_markers() -> ReasoningMarkers:
    pairs = REASONING_PAIRS
    closers = {closer for _, closer in pairs} - {HARMONY_ANALYSIS[1]}
    markers = {marker.lower() for pair in pairs for marker in pair}
    return ReasoningMarkers(
        _any_of(markers),
        _any_of(closers),
        {opener.lower(): _any_of({closer}) for opener, closer in pairs},
        _any_of({marker[0] for marker in markers}),
        frozenset(marker[:length] for marker in markers for length in range(1, len(marker))),
        max(map(len, markers)),
    )


def _any_of(markers: set[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(markers, key=len, reverse=True))), re.I | re.ASCII)
