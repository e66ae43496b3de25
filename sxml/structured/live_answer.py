"""Follow the JSON of a reply as it arrives, for the partials. `choice` picks the final answer."""

import re

from sxml.errors import SxmlError
from sxml.json import JsonParser
from sxml.json.repair.markers import LONE_CLOSER, MARKER, MARKER_START, closer_of, unfinished_marker_at
from sxml.structured._history import History
from sxml.structured.validation.checker import FieldChecker
from sxml.structured.validation.shapes import Shape


class LiveAnswer:
    """Parses and validates the first JSON outside reasoning.

    Reasoning often holds a draft of the JSON, and a JSON string may hold `<think>`. So a marker inside a
    value goes to the parser like any other text, and counts as a marker only if it breaks the value.
    """

    _parser: JsonParser
    _broken: bool

    def __init__(self, shape: Shape | None) -> None:
        """Without a `shape`, nothing is validated on the way."""
        self._shape = shape
        self._held = ""  # the end of the text, if it may be the start of a marker
        self._written = 0  # how much of that the parser has: text inside a value is not held back
        self._closer: re.Pattern[str] | None = None  # of the reasoning that is open
        self._restart()

    @property
    def text(self) -> str:
        return "".join(self.history.pieces) + ("" if self._closer else self._held[self._written :])

    def write(self, text: str, has_markup: bool = True) -> None:
        if has_markup and (self._held or self._closer or MARKER_START.search(text)):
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
        start, written, text = 0, self._written, self._held + text
        while marker := (self._closer or MARKER).search(text, start):
            if self._closer is None:
                self.write(text[written : marker.start()], has_markup=False)
                if self._is_in_value():
                    self.write(text[max(written, marker.start()) : marker.end()], has_markup=False)
                if not self._is_in_value():
                    self._read_marker(marker[0])
            else:
                self._closer = None
            start = written = marker.end()
        end = unfinished_marker_at(text, start)
        if self._closer is None:
            self.write(text[written:end], has_markup=False)
            if self._is_in_value():
                self.write(text[max(written, end) :], has_markup=False)
                written = len(text)
        self._held, self._written = text[end:], max(written - end, 0)

    def _is_in_value(self) -> bool:
        start, end = self._parser.span
        return start is not None and end is None and not self._broken

    def _read_marker(self, marker: str) -> None:
        self._closer = closer_of(marker)
        if (self._closer and self._parser.span[0] is None) or LONE_CLOSER.match(marker):
            self._restart()

    def _restart(self) -> None:
        self.history = History()
        self._pieces = self.history.pieces
        self.checker = None if self._shape is None else FieldChecker(self._shape)
        self.changed = self._broken = False
        self._parser = JsonParser(fail_fast=True)
        if self.checker is not None:
            self._parser.on("$..*", self.checker.finished)
            self._parser.on_update(self._note_change)

    def _note_change(self, value: object, complete: bool) -> None:
        self.changed = True
