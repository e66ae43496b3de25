"""Reading a finished text: msgspec if it is well-formed, our parser for what that tolerates, then repair."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from sxml.errors import IncompleteError, LimitError, ParseError
from sxml.json._limits import may_pass_limits
from sxml.json._parser import MAX_SIZE, JsonParser

_UNDECODED = object()


def parse_json(text: str | bytes, *, partial: bool = False) -> Any:
    """Read the JSON value in a finished text, which may have prose around it or be sloppy.

    A cut text raises IncompleteError, unless `partial=True` asks for the value so far.
    A text with no JSON, or one that only a guess could repair, raises ParseError.
    """
    if type(text) is not str:
        text = _as_str(text)
    value = _decode(text)
    if value is not _UNDECODED:
        return value
    from sxml.json._lenient import read_leniently  # its patterns are slow to compile

    try:
        return read_leniently(text)[0]
    except IncompleteError as error:
        if partial and error.partial is not None:
            return error.partial
        raise


def read_json(text: str | bytes) -> tuple[Any, bool]:
    """Read the arguments of a tool call: the value, and whether the text was other than RFC 8259.

    It is `parse_json`, except that a second value right after the first is an error: two calls ran together.
    """
    if type(text) is not str:
        text = _as_str(text)
    value = _decode(text)
    if value is not _UNDECODED:
        return value, False
    from sxml.json._lenient import goes_on, read_leniently

    value, end = read_leniently(text)
    if re.compile(r"[\s\]}]*+[{\[]").match(text, end):
        raise goes_on("a second JSON value follows the first", value, end)
    return value, not _is_well_formed(text)


def _as_str(text: str | bytes) -> str:
    if isinstance(text, str):
        return str.__str__(text)
    if isinstance(text, (bytes, bytearray, memoryview)):
        return str(text, "utf-8", "replace")
    raise TypeError(f"JSON text is str or bytes, not {type(text).__name__}")


@cache
def _decoder() -> Callable[[str], Any]:
    import msgspec

    return msgspec.json.Decoder().decode


def _decode(text: str) -> Any:
    """The fast way. Whatever it will not take, our parser reads, or names the fault of."""
    if len(text) > MAX_SIZE:
        raise LimitError(f"the input runs past max_size={MAX_SIZE}", "max_size", MAX_SIZE)
    try:
        # With a long text that is not ASCII, msgspec would spend most of its time on UTF-8.
        if may_pass_limits(text) or (len(text) > 1000 and not text.isascii()):
            return _read_strictly(text)
        return _decoder()(text)
    except (ValueError, RecursionError):
        return _UNDECODED


def _read_strictly(text: str) -> Any:
    parser = JsonParser(strict=True, fail_fast=True)
    parser.write(text)
    return parser.end()


def _is_well_formed(text: str) -> bool:
    try:
        _read_strictly(text)
    except ParseError:
        return False
    return True
