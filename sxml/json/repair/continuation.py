"""Finish JSON whose start has gone out to a reader, after the rest of it has been repaired."""

import json
import re
from contextlib import suppress
from typing import Any

from sxml.base.patterns import pattern

_STRING_SPACE_OR_NUMBER = pattern(r'"(?:[^"\\]++|\\.)*+"?|\s+|-?\d[\d.eE+-]*', re.DOTALL)
_compact = json.JSONEncoder(separators=(",", ":")).encode


def continuation(sent: str, value: Any) -> str | None:
    """The text to add to `sent` so that the two are JSON for `value`. None if no text can do that."""
    whole, start = _compact(value), _STRING_SPACE_OR_NUMBER.sub(_respelled, sent)
    rest = whole[len(start) :]
    with suppress(ValueError):
        if whole.startswith(start) and _compact(json.loads(sent + rest)) == whole:
            return rest
    return None


def _respelled(token: re.Match[str]) -> str:
    """The token as `_compact` writes it. A string that is still open stays open."""
    with suppress(ValueError):
        return "" if token[0].isspace() else _compact(json.loads(token[0]))
    with suppress(ValueError):
        return _compact(json.loads(token[0] + '"'))[:-1]
    return token[0]
