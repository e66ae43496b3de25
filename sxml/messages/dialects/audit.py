"""Search a finished reply's content for what should not be there.

The readers take whatever follows a dialect's format. What they leave is content, but it may still be a call
that the model got wrong, the rest of a call that seemed to have ended, or a stray control marker.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from sxml.messages.dialects.forms.schema_types import properties_of
from sxml.messages.dialects.forms.sloppy import ARGUMENT_KEYS
from sxml.messages.tools import Tools

if TYPE_CHECKING:
    from sxml.messages.dialects.dialect import Dialect

_NEAR = 160  # how far around a name or a marker to look

_SPECIAL_TOKEN = r"(?<=<)[|｜][\w▁]{1,40}[|｜]>|(?<=\[)(?:ARGS|/?INST)\]"
_CODE = re.compile(
    r"`(?:(?<![^\n ]`)(?P<ticks>``++)[^`\n]*+\n(?P<body>.*?)(?:(?P<closer>(?<!`)`(?P=ticks)`*+[ \t]*+$)|\Z)"
    r"|(?<!``)(?:<[^`]*+|[^`\n]++)`|`*+)",
    re.DOTALL | re.MULTILINE,
)
_ENDS_IN_WORDS = re.compile(r"""[^\W_][^\n<>{}]{0,3}[ (]["'*(]*\Z""")
_STARTS_WITH_WORDS = re.compile(r"""["'*)]*+(?:[.,;:!?](?:\s|\Z)|[ \t]++[^\W_]|[^\x00-\x7f])""")
_MORE_JSON = re.compile(r"""[\s}\]]*+[,;]\s*+[{"]""")
_CLOSES = ("}", "]", ")", ">", "```")

# What stands before a declared tool's name, and after it, when a model means to call it in any format.
_JSON_KEY = re.compile(
    r"""(?:\{[^{}]*?(?:\{.*\}[^{}]*?)?|["'])(?:name|tool|function|action)["']{0,2}\s*:\s*["']{0,2}"""
    r"(?:functions\.)?\Z",
    re.DOTALL,
)
_NEXT_KEY = re.compile(r"""["']{0,2}\s*(?:,\s*["']{0,2}(\w+)["']{0,2}\s*:|\})""")
_CALL_WORDS = "tool|func|invoke|call|param"
_SPELLINGS = [
    (re.compile(before, re.IGNORECASE), re.compile(after, re.IGNORECASE))
    for before, after in (
        (rf"""<[^<>\n]*?(?:{_CALL_WORDS})[^<>\n]*?(?:[=:] ?["']?|>\s*(?:<\w+>\s*)?)\Z""", ""),
        (r"\[?tool[ _]?calls?\]\s*\Z", ""),
        (r"\S*\Z", r"\[ARGS\]"),
        (r"(?:to=)?functions\.\Z|call:\Z", r"(?::\d+)?\s*(?:json\s*)?[<{(]"),
        (r"<\Z", r""">\s*<\w+>| \w+=["']"""),
        (r"(?:^|(?<=\n)) *\Z", r"\(\s*\w+\s*="),
        (r"\[\Z", r"\([^()]*\)\s*[,\]]|\(\s*\w+\s*="),
        (r"action: *\Z", r"\s+action input:"),
        (r"(?<![\w.-])\Z", r"""(?:<[|｜][^<>]*>|\s*```json)?\s*\{\s*"\w+"\s*:|\s*<arg_key>"""),
    )
]
_MAY_FOLLOW_A_NAME = re.compile(r"""["'<>{(\[:]|, ["']|\s*[<{`\n]| \w+=| json|\Z""")

_MANGLED = "the call does not follow the model's format: a marker is missing or misspelt"
_UNMARKED = "the call is not written in the model's format{}"
_IN_FENCE = "the call stands in a Markdown fence; write it outside of one"
_UNKNOWN = "the call names no declared tool"


class AttemptedCall(NamedTuple):
    name: str
    text: str
    reason: str


class Audit:
    """Its patterns are compiled on first use, since most replies need few of them."""

    def __init__(self, dialect: Dialect) -> None:
        forms = dialect.calls
        self._openers = [marker for form in forms for marker in form.starts]
        self._closers = {marker for form in forms for marker in form.ends}
        self._value_markers = {pair for form in forms for pair in form.value_markers}
        self._call_markers = {*self._openers, *self._closers, *(m for form in forms for m in form.inner)}
        self._other_markers = {*dialect.stop, *(marker for pair in dialect.reasoning for marker in pair)}
        self._first_characters = {"<"} | {marker[0] for marker in self._call_markers | self._other_markers}

    def continues_a_call(self, text: str) -> bool:
        """Whether the content after a call closes a value that it never opened."""
        for opener, closer in self._value_markers:
            if (opener in text or closer in text) and (
                self._reaches_a_value_marker(text, opener, closer)
                or _has_lone_closer(text, opener, closer, r"\s*+(?:<|\Z)")
            ):
                return True
        ends = "|".join(map(re.escape, self._closers))
        ending = rf"[\s}}\]]{{0,{_NEAR}}}+(?:\Z|{ends or '(?!)'})"
        return '"' in text and (
            _MORE_JSON.match(text) is not None
            or _has_lone_closer(text, "{", "}", ending)
            or _has_lone_closer(text, "(", ")]", r"\s*\Z")
        )

    def leaves_a_value_open(self, text: str) -> bool:
        """Whether a call that follows this attempt at one may only be quoted in its value."""
        return any(
            text.count(opener) % 2 if opener == closer else text.count(opener) > text.count(closer)
            for opener, closer in self._value_markers
        )

    def inspect(
        self, content: str, tools: Tools | None, saw_example: bool
    ) -> tuple[AttemptedCall | None, str | None]:
        """The first attempted call, and the first stray marker."""
        text = _without_examples(content) if "`" in content else content
        start, name, stray = self._find_markup(text, saw_example)
        for at, declared in _named_tools(text, tools) if tools else ():
            if start is None or at <= start + _NEAR:
                start, name = at if start is None else min(at, start), declared
                break
        if start is None:
            return None, stray
        if content.count("```", 0, start) % 2:
            reason = _IN_FENCE
        elif self._markers.search(text, start) and stray is not None:
            reason = _UNKNOWN if saw_example and not name else _MANGLED
        else:
            reason = _UNMARKED.format(f", which starts with {self._openers[0]}" if self._openers else "")
        return AttemptedCall(name, content[start:], reason), stray

    def _reaches_a_value_marker(self, text: str, opener: str, closer: str) -> bool:
        """Whether a value opens or closes in the text before any call does."""
        for line in _by_line(text, self._markers.finditer(text)):
            for marker in () if _is_mention(text, line) else line:
                if text.startswith((opener, closer), marker.start()):
                    return True
                if marker["call"] and not self._is_closer(marker):
                    return False
        return False

    def _is_closer(self, marker: re.Match[str]) -> bool:
        return marker[0] in self._closers or "/" in marker[0][:3] or "close" in marker[0][:8]

    def _find_markup(self, text: str, saw_example: bool) -> tuple[int | None, str, str | None]:
        """Where the markup of a call starts, an empty name, and the first marker that is no mere mention."""
        stray = None
        if not any(character in text for character in self._first_characters):
            return None, "", None
        ends_in_markup = text.rstrip().endswith(_CLOSES)
        for line in _by_line(text, self._markers.finditer(text)):
            if _is_mention(text, line) or (saw_example and not ends_in_markup and line[0]["call"]):
                continue
            stray = stray or line[0][0]
            for marker in line:
                if marker["call"] and not self._is_closer(marker):
                    return marker.start(), "", stray
                if marker["call"] and (brace := _start_of_json_before(text, marker.start())) is not None:
                    return brace, "", stray
        return None, "", stray

    @cached_property
    def _markers(self) -> re.Pattern[str]:
        """The dialect's own markers in any case and punctuation, and every model's special tokens."""
        calls = "|".join(
            sorted(filter(None, map(_loosely, sorted(self._call_markers))), key=len, reverse=True)
        )
        others = "|".join([*map(_exactly, sorted(self._other_markers)), _SPECIAL_TOKEN])
        # `re` skips quickly to a set of first characters, so each pattern starts after its first.
        firsts = re.escape("".join(sorted(self._first_characters)))
        return re.compile(f"[{firsts}](?:(?P<call>(?i:{calls or '(?!)'}))|{others})")


def _exactly(marker: str) -> str:
    return f"(?<={re.escape(marker[0])}){re.escape(marker[1:])}"


def _loosely(marker: str) -> str | None:
    words = re.findall(r"[^\W_]+", marker)
    if len("".join(words)) <= 2 or marker[0] not in "<[":
        return _exactly(marker) if len(marker) > 3 else None
    name = r"[\W_]{0,3}".join(map(re.escape, words)).removesuffix("s") + r"s?(?![^\W_])"
    if marker[0] == "[":
        return rf"(?<=\[){name}\](?!\()"
    return rf"(?<=<)[ /|｜]{{0,3}}{name}[^<>\n]{{0,{_NEAR}}}+>?"


def _without_examples(content: str) -> str:
    """Blank out code spans and closed fences. A fence stays if it is all, or JSON at the end."""
    start, end = len(content) - len(content.lstrip()), len(content.rstrip())

    def blank(code: re.Match[str]) -> str:
        if code["ticks"] is not None:
            is_json = code["body"].lstrip().startswith(("{", "["))
            if code["closer"] is None or (code.end() >= end and (is_json or code.start() == start)):
                return code[0]
        return code[0] if not code[0].strip("`") else "x" * len(code[0])

    return _CODE.sub(blank, content)


def _by_line(text: str, markers: Iterable[re.Match[str]]) -> Iterator[list[re.Match[str]]]:
    line: list[re.Match[str]] = []
    for marker in markers:
        if line and text.find("\n", line[-1].end(), marker.start()) >= 0:
            yield line
            line = []
        line.append(marker)
    if line:
        yield line


def _is_mention(text: str, line: list[re.Match[str]]) -> bool:
    """Whether the markers of one line are words in a sentence."""
    start, end = line[0].start(), line[-1].end()
    after_words = _follows_words(text, start)
    if not _STARTS_WITH_WORDS.match(text, end):
        return after_words and len(line) == 1 and text[end : end + 1] in "\n"
    is_alone = start == 0 or text[start - 1] in "\n \"'*("
    first_word = next((one.end() for one, other in pairwise(line) if one.end() < other.start()), end)
    return after_words or (is_alone and _STARTS_WITH_WORDS.match(text, first_word) is not None)


def _follows_words(text: str, at: int) -> bool:
    before = text[max(at - 8, 0) : at]
    return _ENDS_IN_WORDS.search(before) is not None or (before[-1:].isalpha() and not before[-1].isascii())


def _start_of_json_before(text: str, closer: int) -> int | None:
    """Where the call starts, if this closer ends one that lacks its opener."""
    if not text[max(closer - _NEAR, 0) : closer].rstrip().endswith("}"):
        return None
    return max(text.find("{", 0, closer), 0)


def _named_tools(text: str, tools: Tools) -> list[tuple[int, str]]:
    """For each declared tool that the text tries to call, in any format: where that starts, and the name."""
    found = []
    for name in filter(None, map(str, tools.names())):
        at = text.find(name)
        while at >= 0 and (start := _start_of_call(text, at, name, tools)) is None:
            at = text.find(name, at + len(name))
        if at >= 0 and start is not None:
            found.append((start, name))
    return sorted(found)


def _start_of_call(text: str, at: int, name: str, tools: Tools) -> int | None:
    end = at + len(name)
    before = text[max(at - _NEAR, 0) : at]
    if not _MAY_FOLLOW_A_NAME.match(text, end, end + _NEAR) and not before.endswith((">", "]")):
        return None
    lead = None
    if key := _NEXT_KEY.match(text, end, end + _NEAR):
        known = (None, "action_input", "id", "type", *ARGUMENT_KEYS, *properties_of(tools.schema(name) or {}))
        lead = _JSON_KEY.search(before) if key[1] in known else None
    for starts, follows in () if lead or text[end : end + 1].isalnum() else _SPELLINGS:
        if follows.match(text, end, end + _NEAR) and (lead := starts.search(before)):
            break
    if lead is None:
        return None
    start = at - len(before) + lead.start()
    line_end = text.find("\n", end, end + 20 * _NEAR)
    rest = text[end : end + 20 * _NEAR if line_end < 0 else line_end].rstrip()
    is_in_sentence = _follows_words(text, start) and rest.endswith((".", "!", "?", ":", ",", "。"))
    return None if is_in_sentence else start


def _has_lone_closer(text: str, opener: str, closer: str, follower: str) -> bool:
    if closer not in text:
        return False
    depth = 0
    for marker in re.finditer(f"{re.escape(opener)}|{re.escape(closer)}(?P<last>(?={follower}))?", text):
        if marker[0] == opener:
            depth += 1
        elif depth:
            depth -= 1
        elif marker["last"] is not None:
            return True
    return False
