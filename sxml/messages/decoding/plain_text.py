"""Tells a provider's stream that was decoded to str from a model's text."""

from __future__ import annotations

import re

_WIRE_FORMAT = re.compile(
    r"""(?x) \ufeff?
      (?: \s*+ (?: : | event: ) (?: (?!data:) [\w .-] )*+ )*+ \s*+ data: \ ? \{ [^\n]{0,2000}?
      " (?: choices": \ ?\[ | candidates": \ ?\[ | type": \ ?" (?: message_start | response\.created ) " )
    | \{"model":"[^"]*+","created_at":"
    """
)


def is_wire_format(text: str) -> bool:
    """Whether this is a provider's stream that was decoded to str, as `iter_text` and `iter_lines` do."""
    return _WIRE_FORMAT.match(text, 0, 4096) is not None
