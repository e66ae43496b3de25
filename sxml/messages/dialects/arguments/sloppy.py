"""Calls whose JSON is broken. They are read as finished texts, once their end is known."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from sxml.base.patterns import pattern
from sxml.errors import IncompleteError, ParseError, SxmlError
from sxml.json.repair import has_literal_backslashes, read_json, read_leading
from sxml.json.repair.continuation import continuation
from sxml.messages.call_text import ARGUMENT_KEYS, arguments_text
from sxml.messages.tools import Tools

ENVELOPE_KEYS = frozenset((*ARGUMENT_KEYS, "name", "type", "id"))

_FENCED = pattern(r"```\w*+(.*)```\s*+", re.DOTALL)
_PYTHON_STRING = pattern(r"""('{3}|"{3}|["'])((?:[^\\"']++|\\.|(?!\1)["'])*+)\1?""", re.DOTALL)
_ESCAPE_IN_A_WORD = pattern(r"\\(?:[abfv]|[nrt][a-z_.\d])")
_CONTROL_ESCAPE = pattern(r"(?:[^\\]++|\\[^abfnrtv])*+\\", re.DOTALL)
_PYTHON_ONLY_ESCAPE = pattern(r"(\\\\)|\\(?:['\n0-7]|x[\da-fA-F]{2}|U[\da-fA-F]{8})")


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


def repaired_text(arguments: Any, sent: str = "", written: str = "") -> str:
    """The arguments as JSON that starts with what was `sent`. If none does, as they were `written`."""
    arguments = {} if arguments is None else arguments
    if not sent or isinstance(arguments, str):
        return arguments_text(arguments, spaced=True)
    if (rest := continuation(sent, arguments)) is not None:
        return sent + rest
    return written[: leading_value(written)[1] or len(written)]


def misread_arguments(sent: str, written: str) -> str | None:
    """The JSON of the arguments that start the `written` text, if they differ from what was `sent`."""
    value, end = leading_value(written.lstrip("`json \t\r\n"))
    if not end:
        raise ParseError("a string's backslashes have two readings; double those that are text", "ambiguous")
    return None if value == read_json(sent)[0] else json.dumps(value, ensure_ascii=False)


def has_doubtful_backslashes(python: str) -> bool:
    """Whether a Python string in the text would turn part of a path or formula into a control character."""
    if not _ESCAPE_IN_A_WORD.search(python):
        return False
    bodies = (string[2] for string in _PYTHON_STRING.finditer(python))
    return any(
        _CONTROL_ESCAPE.match(body) and has_literal_backslashes(_PYTHON_ONLY_ESCAPE.sub(r"\1", body))
        for body in bodies
    )


def unmarked_calls(text: str, tools: Tools) -> list[tuple[str, str]]:
    """The name and the arguments of each call, if the text is nothing but calls to declared tools."""
    fenced = _FENCED.fullmatch(text)
    body = (fenced[1] if fenced else text).strip()
    value, end = leading_value(body)
    calls = []
    for envelope in value if isinstance(value, list) else [value]:
        if end < len(body) or not isinstance(envelope, dict) or not ENVELOPE_KEYS.issuperset(envelope):
            return []
        name, arguments = envelope.get("name"), [envelope[key] for key in ARGUMENT_KEYS if key in envelope]
        if not isinstance(name, str) or name not in tools or len(arguments) != 1:
            return []
        calls.append((name, repaired_text(arguments[0])))
    return calls
