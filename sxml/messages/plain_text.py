"""Judge plain text, which has no end marker: does it stop inside JSON, and is it a model's text at all?"""

from __future__ import annotations

import re

from sxml.errors import IncompleteError, SxmlError
from sxml.json import JsonParser, parse_json

_BLOCK = 512  # a value is read in blocks, so that the text after it is not copied for each one

# Prose and code are full of brackets, so one counts only where it starts a line or data plainly follows it.
_VALUE_START = re.compile(
    r"""(?x)
      ^ [ \t]*+ (?P<first> [{\[] )
    | \{ (?<!["'] \{) (?= \s*+ " (?: [^"\n]*+ " \s*+ : | [\w -]*+ "? \s*+ \Z ) )
    | \[ (?<![\w"'\])] \[) (?= \s*+ (?: [-\d{\[] | "\w | "\Z ) )
    """,
    re.MULTILINE | re.ASCII,
)
_SLOPPY_START = re.compile(r"""(?:\[\s*+)*+(?:\{\s*+(?:["']|\w++\s*+:|/[/*])|["'])""")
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


def stops_inside_json(text: str) -> bool:
    """Whether the text is JSON from some bracket to its end, and that bracket is still open."""
    position, may_be_sloppy = 0, True
    while opener := _VALUE_START.search(text, position):
        start = position = opener.end() - 1
        parser = JsonParser(fail_fast=True)
        try:
            while not parser.complete:
                if position >= len(text):
                    return True
                parser.write(text[position : position + _BLOCK])
                position += _BLOCK
            position = start + (parser.span[1] or 1)
        except SxmlError as error:
            position = start + (error.offset or 1)
            is_fragment = text.startswith("`", position)  # a fence closed it
            if may_be_sloppy and opener["first"] and not is_fragment and _SLOPPY_START.match(text, start):
                may_be_sloppy = False  # repair reads all the rest, so it gets one turn
                if _is_cut_after_repair(text[start:]):
                    return True
    return False


def _is_cut_after_repair(text: str) -> bool:
    try:
        parse_json(text)
    except SxmlError as error:
        return isinstance(error, IncompleteError) and error.kind != "no_json"
    return False
