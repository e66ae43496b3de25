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
# Compiled by `re` on first use, which keeps the import quick.
_SLOPPY_START = r"""\{\s*+(?:['“]|/[/*]|\#\s|[\w$@.-]++\s*+:)|\[\s*+(?:['“]|/[/*]|\#\s)"""
_LABEL = r"\s*+(?:\[(?!(?i:true|false|null|none|nan)\b)[^\W\d][\w .-]*+\]|\{\w++\})"
_CONTINUATION = r"""(?x)
    ["'] [^\]}]*+ [\]}]                                         # the closer was inside a string
  | [\s\]}]*+ (?:,\s*+)? (?:"[^"\n]*+"|'[^'\n]*+') \s*+ :       # more members follow
  | [\s\]}]*+ , \s*+ (?:\w++:\s*+["'{\[\d] | [{\[] | ["'][^\]}]*+\])   # or more items
"""
_SECOND_VALUE = r"[\s\]}]*+[{\[]"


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
    try:
        return _read_leniently(text)[0]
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
    value, end = _read_leniently(text)
    if re.compile(_SECOND_VALUE).match(text, end):
        raise _goes_on("a second JSON value follows the first", value, end)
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
    parser = JsonParser(strict=True)
    parser.write(text)
    return parser.end()


def _is_well_formed(text: str) -> bool:
    try:
        _read_strictly(text)
    except ParseError:
        return False
    return True


def _read_leniently(text: str) -> tuple[Any, int]:
    """The value, and the offset where it ends."""
    if label := re.match(_LABEL, text):  # to a stream, "[Note]" at the very start is a broken value
        text = "_" * label.end() + text[label.end() :]
    parser, fault = JsonParser(), None
    try:
        parser.write(text)
        parser.end()
    except ParseError as error:
        fault = error
    start, end = parser.span
    sloppy = re.compile(_SLOPPY_START).search(text, 0, len(text) if start is None else start)
    if sloppy or (fault and fault.kind == "invalid_json"):
        value, end = _repair(text, start, fault) or (parser.value, end)
    elif fault:
        raise _no_json(fault) if fault.kind == "no_json" and text.strip() else fault
    else:
        value = parser.value
    assert end is not None
    if re.compile(_CONTINUATION).match(text, end):
        raise _goes_on("the JSON goes on after its closing bracket", value, end)
    return value, end


def _repair(text: str, start: int | None, fault: ParseError | None) -> tuple[Any, int] | None:
    """Repair the outermost brackets around `start`, where our parser found JSON, or else the first that look
    like JSON. Returns None if the parser was right."""
    from sxml.json._sloppy import BeyondRepair, check_depth, read_brackets, repair

    opener, sloppy_start, position = re.compile(r"[{\[]"), re.compile(_SLOPPY_START), 0
    refusal = None
    while (bracket := opener.search(text, position)) and (start is None or bracket.start() <= start):
        found = read_brackets(text, bracket.start())
        position = found.end
        holds_start = start is not None and start < found.end
        if not holds_start and not (start is None and sloppy_start.search(text, found.start, found.end)):
            continue
        if fault is None and (found.start == start or not sloppy_start.search(text, found.start, start or 0)):
            return None
        check_depth(found)
        try:
            value = repair(found)
        except BeyondRepair as error:
            value = fault.partial if fault else None
            if not found.is_cut:
                refusal = error if holds_start else refusal or error
                continue
        if found.is_cut:
            problem = f"the JSON value is cut off (at offset {len(text)})"
            raise IncompleteError(problem, "incomplete_json", len(text), partial=value)
        return value, found.end
    # The parser's own error says more, unless it stopped earlier, at something that repair can read.
    if fault and fault.kind != "no_json" and not (refusal and refusal.offset > (fault.offset or 0)):
        raise fault
    if refusal:
        problem, partial = f"{refusal} (at offset {refusal.offset})", fault.partial if fault else None
        raise ParseError(problem, "invalid_json", refusal.offset, partial=partial)
    if fault:
        raise _no_json(fault)
    return None


def _no_json(fault: ParseError) -> ParseError:
    return ParseError("the text holds no JSON value", "no_json", fault.offset, path=())


def _goes_on(problem: str, value: Any, end: int) -> ParseError:
    return ParseError(f"{problem} (at offset {end})", "invalid_json", end, path=(), partial=value)
