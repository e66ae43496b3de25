"""Repair of one bracketed value: single quotes, bare words, comments, Python's literals, missing commas.

json-repair always returns something: it closes what is cut, fills what is missing and rewrites some strings.
So it sees only the outline, in which every key and scalar is a numbered slot, and its answer counts only if
it keeps each slot, bracket and colon in order. Our own parser reads the scalars.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from sxml.errors import IncompleteError, LimitError
from sxml.json._parser import MAX_DEPTH, JsonParser
from sxml.json.paths import double_quoted

# Groups repeat as (?>...*), because a possessive group can match wrongly before Python 3.11.5.
_TOKEN = re.compile(
    r"""
    (?>(?: \s++ | (?<![a-z]:)//[^\n\r]*+ | \#(?!\S)[^\n\r]*+ | /\*.*?(?:\*/|\Z) )*)
    (?: (?P<mark> [{}\[\],:] )
      | (?P<string>
            # Unescaped quotes are content where they mean inches, pair up, or stand inside a word.
            (?: " (?>(?: [^"\\]++ | \\.
                       | (?<=\d)"(?= [ ]++[^\W\d][\w$@. -]*+(?!:) | "\s*+[,\]}] )
                       | "(?![\s,:\]}"]|/[/*]|\#\s|\w++\s*+:|\Z) [^"\\\n]*+ (?:"|\Z) )*)
              | ' (?>(?: [^'\\]++ | \\. | (?<=\w)'(?=[^\W\d]++(?!\s*+:))
                       | (?<=[ ])'(?=\w) [\w ]++ '(?!\s*+[,:\]}]) )*)
              | [“”] (?>(?: [^”\\]++ | \\. )*)
              | ‘ (?>(?: [^’\\]++ | \\. | (?<=\w)’(?=\w) )*)
            ) (?: (?P<closer>["'”’]) | \\?\Z ) )
      | (?P<stop> ``` | \Z )
      | (?P<word>
            # Bare words run on over spaces, as in {home town: New York}.
            (?: (?!(?i:true|false|null|none|nan|inf|infinity)\b) [^\W\d] (?>(?: [\w'.-]++ | [ ]++(?=\w) )*)
              | . )
            (?>(?: [^\s{}\[\],:"/] | /(?![/*]) )*) )
    )""",
    re.VERBOSE | re.DOTALL,
)
_BARE_KEY = re.compile(r"[\w$@. -]+")
_BARE_VALUE = re.compile(r"[^\W\d][\w '.@/!?-]*")
_NUMBER = re.compile(r"(?:\+|(-))?(?=\.?[0-9])(0|[1-9][0-9]*+)?(?:\.([0-9]*+))?([eE][-+]?[0-9]++)?")
_PYTHON_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|U(000[0-9a-fA-F]{5}|0010[0-9a-fA-F]{4})|.)", re.DOTALL)
_SWALLOWED_MEMBER = re.compile(r'(?<!\\)"\s*+(?::|[,，;]\s*+")')
_CONSTANTS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "None"), None),
    **{word: float(word) for word in ("NaN", "nan", "Infinity", "inf", "-Infinity", "-inf")},
}
_NOT_TEXT = ("true", "false", "null", "undefined", "nil")


class BeyondRepair(Exception):
    """Any value would be a guess, from this token on."""

    def __init__(self, token: re.Match[str]) -> None:
        kind = token.lastgroup or 0
        super().__init__(f"the JSON cannot be repaired without a guess at {token[kind][:20]!r}")
        self.offset = token.start(kind)


@dataclass
class Bracketed:
    """The tokens from an opening bracket to its closer, or to where the text is cut."""

    start: int
    end: int = 0
    tokens: list[re.Match[str]] = field(default_factory=list)
    closers: list[str] = field(default_factory=list)  # those still owed, outermost first
    too_deep_at: int | None = None

    @property
    def is_cut(self) -> bool:
        return bool(self.closers)


def read_brackets(text: str, start: int, owed: str = "") -> Bracketed:
    """Read from an opening bracket, or from inside brackets whose closers are `owed`."""
    found = Bracketed(start, len(text), closers=list(owed))
    for token in _TOKEN.finditer(text, start):
        if token.lastgroup == "stop":
            break
        found.tokens.append(token)
        mark = token["mark"]
        if mark in ("{", "["):
            found.closers.append("}" if mark == "{" else "]")
            if len(found.closers) > MAX_DEPTH:
                found.too_deep_at = token.start("mark")
                break
        elif mark in ("}", "]"):
            found.closers.pop()
            if not found.closers:
                found.end = token.end()
                break
    return found


def repair(found: Bracketed, bare_values: bool) -> Any:
    """The value of the brackets; if they are cut, of what is there. `bare_values` reads {city: Paris}."""
    import json_repair

    tokens = _without_loose_end(found) if found.is_cut else found.tokens
    outline: list[str] = []
    scalars: list[str] = []
    constants: dict[int, Any] = {}  # by slot: JSON cannot spell them all
    is_python = any(token["string"] and token["string"][0] == "'" for token in tokens)
    marks = [*(token["mark"] for token in tokens), ","]
    bare_values = bare_values and "{" in marks[:2]  # [see above] is prose
    for position, token in enumerate(tokens):
        if token["mark"]:
            outline.append(token["mark"])
            continue
        before, after, word = marks[position - 1], marks[position + 1], token["word"]
        is_key = after == ":"
        if not before and token.start(token.lastgroup or 0) == token.start() and (word or not is_key):
            raise BeyondRepair(token)  # with nothing between them, two scalars are one with broken quotes
        outline.append(f'"{len(scalars)}"')
        if not word:
            scalars.append(_spell_string(token, is_python))
        elif word in _CONSTANTS and not is_key:
            constants[len(scalars)] = _CONSTANTS[word]
            scalars.append("null")
        else:
            stands_alone = before == ":" or (bool(before) and after in (",", "]"))
            scalars.append(_spell_word(token, is_key, bare_values and stands_alone))
    outline += reversed(found.closers)
    try:
        shape = json_repair.loads(" ".join(outline))
    except (RecursionError, ValueError):
        raise _too_deep(found.start, "to repair") from None
    kept, written = json.dumps(shape, separators=("", ":")), "".join(outline).replace(",", "")
    if kept != written:
        raise BeyondRepair(tokens[min(_first_difference(outline, kept), len(tokens) - 1)])
    values = _read_scalars(scalars, found.start)
    return _fill(shape, [constants.get(slot, value) for slot, value in enumerate(values)])


def _first_difference(outline: list[str], kept: str) -> int:
    length = 0
    for position, piece in enumerate(outline):
        if piece != ",":
            if not kept.startswith(piece, length):
                return position
            length += len(piece)
    return len(outline)


def check_depth(found: Bracketed) -> None:
    if found.too_deep_at is not None:
        raise _too_deep(found.too_deep_at, f"for max_depth={MAX_DEPTH}")


def _too_deep(offset: int, purpose: str) -> LimitError:
    return LimitError(f"the JSON nests too deep {purpose} (at offset {offset})", "max_depth", offset)


def _without_loose_end(found: Bracketed) -> list[re.Match[str]]:
    """Withhold what the parser would: an unfinished number or literal, and a key with no value yet."""
    tokens = found.tokens.copy()
    if tokens[-1]["word"] and tokens[-1]["word"] not in _CONSTANTS and tokens[-1].end() == found.end:
        tokens.pop()
    if tokens[-1]["mark"] == ":":
        tokens.pop()
    if found.closers[-1] == "}" and not tokens[-1]["mark"] and tokens[-2]["mark"] != ":":
        tokens.pop()
    return tokens


def _spell_string(token: re.Match[str], is_python: bool) -> str:
    """The string in JSON's spelling. One that is cut gets no closing quote."""
    quote, body = token["string"][0], token["string"][1 : -1 if token["closer"] else None]
    if quote == '"' and _SWALLOWED_MEMBER.search(body):
        raise BeyondRepair(token)
    if quote == '"' and not is_python:
        spelled = '"' + re.sub(r'(?s)(\\.)|"', lambda match: match[1] or '\\"', body) + '"'
    else:
        spelled = double_quoted(_PYTHON_ESCAPE.sub(_spell_escape, body))
    return spelled if token["closer"] else spelled[:-1]


def _spell_escape(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return json.dumps(chr(int(code, 16)))[1:-1] if code else escape[0]


def _spell_word(token: re.Match[str], is_key: bool, may_be_text: bool) -> str:
    word = token["word"]
    if is_key and _BARE_KEY.fullmatch(word):
        return f'"{word}"'
    # A literal with letters missing, such as `tru`, is a slip and not text.
    is_slip = len(word) > 2 and any(literal.startswith(word) for literal in _NOT_TEXT)
    if may_be_text and not is_key and not is_slip and _BARE_VALUE.fullmatch(word):
        return f'"{word}"'
    if not is_key and (number := _NUMBER.fullmatch(word)):
        minus, whole, fraction, exponent = number.groups("")
        return minus + (whole or "0") + (f".{fraction or 0}" if "." in word else "") + exponent
    raise BeyondRepair(token)


def _read_scalars(scalars: list[str], offset: int) -> list[Any]:
    # Spelling may lengthen a text that was within the limit.
    parser = JsonParser(max_size=2**31 - 1, fail_fast=True)
    try:
        parser.write("[" + ",".join(scalars))
        if not parser.path:
            parser.write("]")
        parser.end()
    except IncompleteError:
        pass  # the last string is cut
    except LimitError as error:
        problem = str(error).rpartition(" (at ")[0]
        raise LimitError(f"{problem} (in the value at offset {offset})", error.kind, offset) from None
    return list(parser.value)


def _fill(shape: Any, scalars: list[Any]) -> Any:
    root = [shape]
    pending: list[Any] = [root]
    while pending:
        container = pending.pop()
        if isinstance(container, dict):
            members = [(scalars[int(slot)], item) for slot, item in container.items()]
            container.clear()
        else:
            members = list(enumerate(container))
        for key, item in members:
            container[key] = scalars[int(item)] if isinstance(item, str) else item
            if not isinstance(item, str):
                pending.append(item)
    return root[0]
