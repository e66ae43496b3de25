"""Calls whose JSON is broken. They are read as finished texts, once their end is known."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from sxml.errors import IncompleteError, SxmlError
from sxml.json.repair import read_leading

_SPELLING = re.compile(r'"(?:[^"\\]++|\\.)*+"?|\s+|-?\d[\d.eE+-]*', re.DOTALL)


class Envelopes(NamedTuple):
    envelopes: list[Any]
    leftover: str = ""
    problem: str | None = None
    is_cut: bool = False


def leading_value(text: str) -> tuple[Any, int]:
    """The object or array that starts the text, and where it ends: 0 if that is in doubt."""
    if text.startswith(("{", "[")):
        with suppress(SxmlError):
            return read_leading(text)
    return None, 0


def _is_cut(text: str) -> bool:
    try:
        read_leading(text)
    except SxmlError as error:
        return isinstance(error, IncompleteError)
    return False


def read_envelopes(text: str, in_array: bool) -> Envelopes:
    """One object of a name and arguments, or the rest of an array of them."""
    text = "[" + text if in_array else text
    value, end = leading_value(text)
    if not value:
        return Envelopes([], "", "the call is not the JSON of a name and arguments", _is_cut(text))
    leftover = text[end:] if text[end:].strip("`}]; \t\r\n") else ""
    return Envelopes(value if in_array else [value], leftover)


def arguments_text(arguments: Any, sent: str = "", written: str = "") -> str:
    """Arguments as JSON that starts with what was `sent`; failing that, as they start the `written` text."""
    if isinstance(arguments, str):  # encoded twice, as on OpenAI's wire
        return arguments
    arguments = {} if arguments is None else arguments
    if not sent:
        return json.dumps(arguments, ensure_ascii=False)
    whole, start = json.dumps(arguments, separators=(",", ":")), _SPELLING.sub(_respelled, sent)
    if whole.startswith(start):
        return sent + whole[len(start) :]
    return written[: leading_value(written)[1] or len(written)]


def _respelled(token: re.Match[str]) -> str:
    """As `json.dumps` writes it at its most compact."""
    with suppress(ValueError):
        return "" if token[0].isspace() else json.dumps(json.loads(token[0]))
    return token[0]
