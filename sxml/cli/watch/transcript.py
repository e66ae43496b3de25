"""Lay a message out as it arrives: a section for reasoning, prose and each call, and then the verdict."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from sxml.cli.watch.screen import Screen
from sxml.errors import SxmlError
from sxml.json import JsonParser, format_path
from sxml.json.paths import Path
from sxml.messages import InvalidCall, Message, MessageDelta, ToolCall
from sxml.messages.encoders.base import Block, BlockEncoder, GrowingMessage

_LONGEST_LABEL = 80  # labels are repeated, so long ones would multiply the output
_PROVED_TO_BE = {"content": "the answer, not reasoning", "reasoning": "reasoning, not the answer"}
_ERRORS_SHOWN_ELSEWHERE = ("cut", "cut_call", "invalid_call", "reasoning_was_answer", "answer_was_reasoning")


class _Arguments:
    """One call's arguments: a line for each value, with strings unescaped. Broken JSON shows as written.

    Calls can interleave: `enter` starts a new section for this call if needed, and says whether it did.
    """

    def __init__(self, screen: Screen, call: Any, enter: Callable[[], bool]) -> None:
        self.call = call
        self.as_written = False
        self._screen = screen
        self._pieces: list[str] = []
        self._open_string: Path | None = None
        self._enter = enter
        self._parser = JsonParser(strict=True, fail_fast=True)
        self._parser.on("$..*", self._on_text, mode="incremental")
        self._parser.on("$..*", self._on_value)

    @property
    def shown(self) -> Any:
        return self._parser.value

    @property
    def has_begun(self) -> bool:
        return bool(self._pieces)

    def write(self, text: str) -> None:
        if self.as_written:
            self._enter()
            return self._screen.write(text, "value", 2)
        self._pieces.append(text)
        try:
            self._parser.write(text)
        except SxmlError:
            self.as_written = True
            self._enter()
            _show_text(self._screen, "as written", "".join(self._pieces))

    def _on_text(self, text: str, path: Path) -> None:
        if self._enter() or path != self._open_string:
            opening = "..." if path == self._open_string else '"'
            self._label(path)
            self._screen.write(opening, "value")
            self._open_string = path
        self._screen.write(text, "value", 2)

    def _on_value(self, value: Any, path: Path) -> None:
        if isinstance(value, str):
            self._on_text('"', path)
        elif not (isinstance(value, dict | list) and value):
            self._enter()
            self._label(path)
            self._screen.write(json.dumps(value), "value")
        self._open_string = None

    def _label(self, path: Path) -> None:
        steps = tuple(step[:_LONGEST_LABEL] if isinstance(step, str) else step for step in path[-16:])
        self._screen.end_line()
        self._screen.write(format_path(steps).removeprefix("$").removeprefix(".") + ": ", "call")


def _show_text(screen: Screen, label: str, text: str) -> None:
    screen.end_line()
    screen.write(f"({label}) ", "call")
    screen.write(text, "value", 2)


class Transcript(BlockEncoder[None]):
    """Writes to the screen, and not to `output`. A block gets a section once it has something to show."""

    def __init__(self, screen: Screen, source: GrowingMessage) -> None:
        super().__init__(source)
        self._screen = screen
        self._section: Block = None
        self._arguments: dict[int | None, _Arguments] = {}
        self._answer_is_shown = False

    def on_text(self, delta: MessageDelta) -> None:
        kind, text = delta.kind, delta.text
        if kind == "content" and self._answer_is_shown:
            return
        if self._section != kind:
            if not (text := text.lstrip("\r\n")):
                return
            self._mark(kind, kind, section=kind)
        self._screen.write(text, kind)

    def on_repeated_text(self, delta: MessageDelta) -> None:
        self._mark("note", delta.kind, f"the text above was {_PROVED_TO_BE[delta.kind]}")
        self._answer_is_shown = delta.kind == "content"

    def on_call(self, delta: MessageDelta) -> None:
        if delta.kind == "tool_done":
            return self._show_good(delta.call)
        index, is_name = delta.call.index, delta.kind == "tool_name"
        if index not in self._arguments:
            self._arguments[index] = _Arguments(self._screen, delta.call, partial(self._enter_call, index))
            self._enter_call(index, delta.text if is_name else "")
        elif is_name and self._section == index and not self._arguments[index].has_begun:
            self._screen.extend_mark(delta.text, "call")
        elif is_name:
            self._section = None
            self._enter_call(index)
        if not is_name:
            self._arguments[index].write(delta.text)

    def on_invalid_call(self, call: InvalidCall) -> None:
        verdict = "CUT" if call.kind == "cut" else "INVALID"
        detail = f"{call.name}: {call.reason}" if call.name else call.reason
        self._mark(f"call {call.index + 1} {verdict}", "bad", detail)
        arguments = self._arguments.get(call.index)
        is_shown = arguments and (arguments.as_written or (arguments.shown and call.kind == "cut"))
        if call.raw.strip() and not is_shown:
            _show_text(self._screen, "as written", call.raw)

    def end(self, message: Message) -> None:
        super().end(message)
        if message.refusal:
            self._mark("refusal", "bad")
            self._screen.write(message.refusal, "bad")

    def _show_good(self, call: ToolCall) -> None:
        self._mark(f"call {call.index + 1} {'repaired' if call.repaired else 'ok'}", "good", call.name)
        arguments = self._arguments.get(call.index)
        if arguments is None or arguments.as_written or arguments.shown != call.arguments:
            _show_text(self._screen, "read as", json.dumps(call.arguments, ensure_ascii=False))

    def _enter_call(self, index: int, name: str | None = None) -> bool:
        if self._section == index:
            return False
        name = self._arguments[index].call.name[:_LONGEST_LABEL] if name is None else name
        self._mark(f"call {index + 1}", "call", name, section=index)
        return True

    def _mark(self, label: str, style: str, detail: str = "", section: Block = None) -> None:
        self._section = section
        self._screen.mark(label, style, detail)


def show_verdict(screen: Screen, message: Message) -> None:
    for error in message.errors:
        if error.kind not in _ERRORS_SHOWN_ELSEWHERE:
            screen.mark("note", "bad", str(error))
    facts = []
    if not message.complete:
        causes = [str(error) for error in message.errors if error.kind == "cut"]
        facts += causes[:1] or ["the reply is not whole"]
    if count := len(message.invalid_calls):
        facts.append(f"{count} {'call' if count == 1 else 'calls'} must not run")
    if message.native_finish_reason:
        facts.append(f"finish reason {message.native_finish_reason}")
    if message.usage and message.usage.total_tokens:
        facts.append(f"{message.usage.input_tokens:,} tokens in, {message.usage.output_tokens:,} out")
    label = "CUT" if not message.complete else "INVALID" if message.invalid_calls else "complete"
    screen.mark(label, "good" if label == "complete" else "bad", "; ".join(facts))
