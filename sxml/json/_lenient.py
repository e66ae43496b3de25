"""Finds the value in a finished text that is not plain JSON: where our parser does, or else by repair."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from sxml.errors import IncompleteError, ParseError
from sxml.json._parser import JsonParser
from sxml.json._sloppy import BeyondRepair, Bracketed, check_depth, read_brackets, repair

_OPENER = re.compile(r"[{\[]")
_SLOPPY_START = re.compile(
    r"""
    \{ \s*+ (?: ['“”‘] | /[/*] | \#\s | [\w$@.-][\w$@. -]*+ \s*+ : )
  | (?<![A-Za-z_\])]) \[ \s*+ (?: ['“”‘] | /[/*] | \#\s | (?:True|False|None) \s*+ , )   # not row['id']
    """,
    re.VERBOSE,
)
# To a stream these open the value. Only the whole text shows that they are prose.
_FALSE_START = re.compile(
    r"""
    [\s\ufeff]*+ (?:
        \[ (?!(?i:true|false|null|none|nan|inf|infinity)\b) [^\W\d][\w ,.-]*+ \]         # [Note]
      | \{ \w++ \}                                                                       # {placeholder}
      | " (?= (?>(?:[^"\\]++|\\.)*) " \s*+ [^\s:] )                                      # "Dune" is...
    )""",
    re.VERBOSE | re.DOTALL,
)
_CLOSER_WAS_IN_A_STRING = re.compile(r"""["'][^\]}]*+[\]}]""")
_GOES_ON = re.compile(
    r"""
    [\s\]}]*+ (?P<rest>
        (?P<member> , \s*+ (?: (?:"[^"\n]*+"|'[^'\n]*+') \s*+ : | \w++ : \s*+ ["'{\[\d] )
                  | (?:"[^"\n]*+"|'[^'\n]*+') \s*+ : \s*+ (?: ["'{\[\d-] | true | false | null ) )
      | , \s*+ (?: [{\[] | ["'][^\]}]*+\] )   # another item
    )""",
    re.VERBOSE,
)


def read_leniently(text: str) -> tuple[Any, int]:
    """The value, and the offset where it ends."""
    if false_start := _FALSE_START.match(text):
        text = "_" * false_start.end() + text[false_start.end() :]
    parser, fault = JsonParser(fail_fast=True), None
    try:
        parser.write(text)
        parser.end()
    except ParseError as error:
        fault = error
    start, end = parser.span
    if start is None:
        assert fault is not None
        value, end = _repair_first(text, fault)
    elif repaired := _repair_around(text, start, fault):
        value, end = repaired
    elif fault:
        raise fault
    else:
        value = parser.value
    assert end is not None
    _require_end(text, value, start, end)
    return value, end


def _brackets_in(text: str, stop: int) -> Iterator[Bracketed]:
    """The outermost brackets that open before `stop`."""
    position = 0
    while opener := _OPENER.search(text, position, stop):
        found = read_brackets(text, opener.start())
        position = found.end
        yield found


def _repair_first(text: str, fault: ParseError) -> tuple[Any, int]:
    """Our parser found nothing, so repair the first brackets that look like JSON."""
    refusal, is_cut = None, not text.strip() or text.count("```") % 2 == 1
    for found in _brackets_in(text, len(text)):
        is_cut |= found.is_cut
        if not _SLOPPY_START.search(text, found.start, found.end):
            continue
        try:
            # Without a quote in it, {color: red} is as likely to be code or prose.
            value = _repair_whole(text, found, None, any(token["string"] for token in found.tokens))
        except BeyondRepair as error:
            if refusal is None and _is_broken_and_cut(text, found):
                raise _cut(text, None) from None
            refusal = refusal or error
            continue
        if value:  # a block of code that holds only a comment is not JSON
            return value, found.end
    if refusal:
        raise _refused(refusal, None)
    if is_cut:
        raise fault
    raise ParseError("the text holds no JSON value", "no_json", fault.offset, path=())


def _repair_around(text: str, start: int, fault: ParseError | None) -> tuple[Any, int] | None:
    """Repair the outermost brackets around `start`, where our parser found JSON. None if it was right."""
    is_broken = fault is not None and fault.kind == "invalid_json"
    partial = fault.partial if fault else None
    for found in _brackets_in(text, start + is_broken):
        if found.end <= start or not (is_broken or _holds_data(text, found, start)):
            continue
        try:
            return _repair_whole(text, found, partial, True), found.end
        except BeyondRepair as refusal:
            if _is_broken_and_cut(text, found):
                raise _cut(text, partial) from None
            # The parser's own error says more, unless it stopped earlier, at something that repair can read.
            if fault and is_broken and refusal.offset <= (fault.offset or 0):
                return None
            raise _refused(refusal, partial) from None
    return None


def _holds_data(text: str, found: Bracketed, start: int) -> bool:
    """Whether the JSON at `start` is one part of these brackets: `[1, {...}]`, but not `[see {...}]`."""
    return text[found.start : start].rstrip().endswith(",") or bool(
        _SLOPPY_START.search(text, found.start, start)
    )


def _repair_whole(text: str, found: Bracketed, partial: Any, surely_json: bool) -> Any:
    check_depth(found)
    # Other brackets after {name: string} suggest that it only describes them.
    bare_values = surely_json and not _OPENER.search(text, found.end)
    try:
        value = repair(found, bare_values)
    except BeyondRepair:
        if not found.is_cut:
            raise
        value = partial
    if found.is_cut:
        raise _cut(text, value)
    return value


def _require_end(text: str, value: Any, start: int | None, end: int) -> None:
    """A closer that came too early must not pass for the end of the value."""
    if _is_cut_after(text, end):
        raise _cut(text, value)
    is_quoted = start and text[start - 1] == text[end : end + 1]
    if _GOES_ON.match(text, end) or (not is_quoted and _CLOSER_WAS_IN_A_STRING.match(text, end)):
        raise goes_on("the JSON goes on after its closing bracket", value, end)


def _is_broken_and_cut(text: str, found: Bracketed) -> bool:
    if text[found.start] + text[found.end - 1] not in ("{}", "[]"):  # a lost quote may have hidden an opener
        rest = text[found.start :]
        if rest.count("{") + rest.count("[") > rest.count("}") + rest.count("]"):
            return True
    return _is_cut_after(text, found.end)


def _is_cut_after(text: str, end: int) -> bool:
    """Whether the JSON goes on after a stray closer, and then stops short."""
    if not (more := _GOES_ON.match(text, end)):
        return False
    owed = read_brackets(text, more.start("rest"), "}").closers
    return len(owed) > (0 if more["member"] else 1)


def _cut(text: str, partial: Any) -> IncompleteError:
    problem = f"the JSON value is cut off (at offset {len(text)})"
    return IncompleteError(problem, "incomplete_json", len(text), partial=partial)


def _refused(refusal: BeyondRepair, partial: Any) -> ParseError:
    problem = f"{refusal} (at offset {refusal.offset})"
    return ParseError(problem, "invalid_json", refusal.offset, partial=partial)


def goes_on(problem: str, value: Any, end: int) -> ParseError:
    return ParseError(f"{problem} (at offset {end})", "invalid_json", end, path=(), partial=value)
