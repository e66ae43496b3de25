"""The JSON of a reply as it arrives, apart from any reasoning that the model wrote before it."""

from __future__ import annotations

import re
from typing import Any

from sxml.errors import ParseError, SxmlError
from sxml.json import JsonParser, parse_json
from sxml.structured._history import History
from sxml.structured.checker import FieldChecker
from sxml.structured.shapes import Shape

_MARKER = re.compile(r"<(/?)(think|thinking|thought|reasoning)>", re.IGNORECASE)
_LONGEST_MARKER = len("</reasoning>")
_DATA_START = re.compile(r"""\[\s*+[\[{"']|\{\s*+(?:["']|\w++\s*+:)|(?<=\n)\[(?=\s*+[-\d])""")


def parse_answer(text: str) -> Any:
    """The value in a reply that is known to be whole, so that a stray bracket in its prose is no cut."""
    try:
        return parse_json(text)
    except ParseError:
        data = _DATA_START.search(text)
        prose = text[: data.start()].rstrip() if data else ""
        is_interval = prose.rfind(")") > prose.rfind("[") >= 0
        is_item = prose.endswith(("[", "{")) or (prose.endswith(",") and not is_interval)
        if not prose or is_item:
            raise
        return parse_json(text[len(prose) :])


class Answer:
    """Reasoning often holds a draft of the JSON, and a JSON string may hold `<think>`.

    Only the JSON parser can tell the two apart, so a marker is written to it like any text, and is a marker
    if it left the parser outside a value. A closer counts without its opener, which a prompt may hold.
    """

    _parser: JsonParser
    _broken: bool
    _afterthought: bool  # an opener followed the JSON, so its closer does not disown it

    def __init__(self, shape: Shape | None) -> None:
        """Without a `shape`, nothing is validated on the way."""
        self._shape = shape
        self._tail = ""  # the end of the text, if it may be the start of a marker
        self._thought: str | None = None  # the name of the open reasoning tag
        self.had_thought = False
        self._restart()

    @property
    def text(self) -> str:
        return "".join(self.history.pieces)

    def write(self, text: str, has_markup: bool = True) -> None:
        if has_markup and ("<" in text or self._tail or self._thought):
            self._write_markup(text)
            return
        self._pieces.append(text)
        if not self._broken:
            errors = self.checker and self.checker.errors
            try:
                self._parser.write(text)
            except SxmlError:
                self._broken = True  # it may yet be repaired, once it is finished
            if self.checker and self.checker.errors is not errors:
                self.changed = True

    def _write_markup(self, text: str) -> None:
        start, text = len(self._tail), self._tail + text
        for marker in _MARKER.finditer(text):
            if self._thought is None:
                self.write(text[start : marker.end()], has_markup=False)
            start = marker.end()
            self._read_marker(bool(marker[1]), marker[2].lower())
        if self._thought is None:
            self.write(text[start:], has_markup=False)
        opening = text.rfind("<", -_LONGEST_MARKER)
        self._tail = text[opening:] if opening >= 0 and ">" not in text[opening:] else ""

    def _read_marker(self, is_closer: bool, name: str) -> None:
        start, end = self._parser.span
        if self._thought is not None:
            if is_closer and name == self._thought:
                self._thought = None
        elif start is not None and end is None and not self._broken:
            return
        elif not is_closer and (start is not None or self._broken):
            self._afterthought = True
        elif not self._afterthought:
            self._restart()
            self._thought, self.had_thought = None if is_closer else name, True

    def _restart(self) -> None:
        self.history = History()
        self._pieces = self.history.pieces
        self.checker = None if self._shape is None else FieldChecker(self._shape)
        self.changed = self._broken = self._afterthought = False
        self._parser = JsonParser(fail_fast=True)
        if self.checker is not None:
            self._parser.on("$..*", self.checker.finished)
            self._parser.on_update(self._note_change)

    def _note_change(self, value: object, complete: bool) -> None:
        self.changed = True
