"""The markers of reasoning, for a reply whose dialect is not known."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

_PROMPTED_TAGS = ("thinking", "thought", "reasoning")  # what prompts ask for, whatever the model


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
    from sxml.messages.dialects.families import ALL

    pairs = [pair for dialect in ALL for pair in dialect.reasoning]
    pairs += [(f"<{tag}>", f"</{tag}>") for tag in _PROMPTED_TAGS]
    closers = {closer for dialect in ALL for _, closer in dialect.reasoning if closer not in dialect.stop}
    closers |= {f"</{tag}>" for tag in _PROMPTED_TAGS}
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
