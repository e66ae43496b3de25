"""The text of one argument of each call, as it arrives."""

from collections import deque
from typing import Any

from sxml.errors import SxmlError
from sxml.json import JsonParser
from sxml.messages._assembler import MessageDelta
from sxml.messages.call_text import arguments_text, json_text
from sxml.messages.encoders.base import Encoder
from sxml.messages.message import Message, ToolCall


class _FieldOfCall:
    """Finds one argument in one call's JSON."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.texts: list[str] = []  # found, and not yet given out
        self.length = self.to_skip = 0
        self.queued = self.is_broken = self.finished = False
        self.parser = self._new_parser()

    def write(self, text: str) -> None:
        try:
            self.parser.write(text)
        except SxmlError:
            self.is_broken = True
        self.finished = self.parser.complete

    def finish(self, call: ToolCall) -> None:
        """Sloppy JSON stops the parser early: the rest of the text comes from the repaired arguments."""
        if self.is_broken:
            self.parser, self.to_skip = self._new_parser(), self.length
            self.write(arguments_text(call.arguments))
        self.finished = True

    def _new_parser(self) -> JsonParser:
        parser = JsonParser(fail_fast=True)
        parser.on(self.path, self._on_growth, mode="incremental")
        parser.on(self.path, self._on_value)
        return parser

    def _on_growth(self, text: Any, path: object) -> None:
        if isinstance(text, str):
            text, self.to_skip = text[self.to_skip :], max(self.to_skip - len(text), 0)
            if text:
                self.length += len(text)
                self.texts.append(text)

    def _on_value(self, value: Any, path: object) -> None:
        if not isinstance(value, str):
            self._on_growth(json_text(value), path)


class FieldEncoder(Encoder[str]):
    """A string arrives in pieces, and any other value as its JSON text, once finished.

    Where calls interleave, a later call's text waits until the earlier one's arguments have closed.
    """

    def __init__(self, path: str, tool: str | None) -> None:
        super().__init__()
        _FieldOfCall(path)  # a wrong path raises now
        self._path = path
        self._tool = tool
        self._fields: dict[int | None, _FieldOfCall] = {}
        self._waiting: deque[_FieldOfCall] = deque()

    def write(self, delta: MessageDelta) -> None:
        call = delta.call
        if call is None or (call.name and self._tool not in (None, call.name)):
            return
        field = self._fields.get(delta.index)
        if field is None:
            field = self._fields[delta.index] = _FieldOfCall(self._path)
        if delta.kind == "tool_arguments" and not (field.finished or field.is_broken):
            field.write(delta.text)
        elif delta.kind == "tool_done":
            field.finish(call)
        # Arguments can come before the name that says whether they are wanted.
        if not field.queued and (call.name or self._tool is None) and (field.texts or field.finished):
            field.queued = True
            self._waiting.append(field)
        while self._waiting:
            first = self._waiting[0]
            self.output += first.texts
            first.texts.clear()
            if not first.finished:
                break
            self._waiting.popleft()

    def end(self, message: Message) -> None:
        self.output.extend(text for field in self._waiting for text in field.texts)
