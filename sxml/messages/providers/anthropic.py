"""Anthropic Messages."""

from __future__ import annotations

from functools import partial
from typing import Any

from msgspec import Struct

from sxml.finish_reasons import is_clean
from sxml.messages._assembler import PartialCall
from sxml.messages._router import Router
from sxml.messages.message import ProviderError
from sxml.messages.providers.base import Reader, RunOf, arguments_text
from sxml.messages.responses import Record, message_reply

_KNOWN = (
    *("message_start", "message_delta", "message_stop", "error"),
    *("content_block_start", "content_block_delta", "content_block_stop"),
)


class Delta(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    partial_json: str | None = None
    thinking: str | None = None
    signature: str | None = None
    stop_reason: str | None = None
    stop_details: Record | None = None


class Event(Struct, gc=False):
    type: str = ""
    index: int | None = None
    delta: Delta | None = None
    content_block: Record | None = None
    message: Any = None
    usage: Any = None
    error: Any = None


class AnthropicReader(Reader):
    """A block also stops when the token limit cuts it, so a call waits for the next block or the reason."""

    event_type = Event

    def __init__(self, out: Router, choice: int | None) -> None:
        super().__init__(out, choice)
        self.calls: dict[int | None, tuple[PartialCall, Any]] = {}  # by block, with the opening input
        self.stopped: list[tuple[PartialCall, Any]] = []
        self.thought: list[str] = []  # the latest block's thinking, until its signature comes

    def read(self, event: Event) -> bool | None:
        kind, delta = event.type, event.delta
        if kind == "content_block_delta" and delta is not None:
            if delta.partial_json and event.index in self.calls:
                self.out.arguments(self.calls[event.index][0], delta.partial_json)
            elif delta.text:
                self.out.content(delta.text)
            elif delta.thinking:
                self._think(delta.thinking)
            elif delta.signature:
                self._sign_thought(delta.signature)
        elif kind == "content_block_start":
            self._finish_stopped()
            self._start_block(event.index, event.content_block or {})
        elif kind == "content_block_stop" and event.index in self.calls:
            self.stopped.append(self.calls.pop(event.index))
        elif kind == "message_start" and isinstance(event.message, dict):
            self.add_usage(event.message.get("usage"))
            self.add_reply(message_reply(event.message.get("content")))
            self._read_reason(event.message.get("stop_reason"), None)
        elif kind == "message_delta":
            self.add_usage(event.usage)
            if delta is not None:
                self._read_reason(delta.stop_reason, delta.stop_details)
        elif kind == "message_stop":
            self.ended = True
            if is_clean(self.reason):
                self._finish_stopped()
            return True
        elif kind == "error" or event.error:
            raise ProviderError.from_body({"error": event.error or event.message})
        return None

    def skips(self, kind: object) -> bool:
        return isinstance(kind, str) and kind not in _KNOWN

    def run_of(self, event: Event) -> RunOf | None:
        if event.type != "content_block_delta" or (delta := event.delta) is None:
            return None
        if delta.partial_json and event.index in self.calls:
            return (
                b"partial_json",
                delta.partial_json,
                partial(self.out.arguments, self.calls[event.index][0]),
            )
        if delta.text:
            return b"text", delta.text, self.out.content
        return (b"thinking", delta.thinking, self._think) if delta.thinking else None

    def settle(self, broken: bool) -> None:
        for call, _ in self.stopped:
            if call.is_whole and self.reason != "refusal":
                self.out.finish_call(call)

    def _start_block(self, index: int | None, block: Record) -> None:
        self.thought = [str(block.get("thinking") or "")]
        if block.get("type") == "tool_use":
            self.calls[index] = self.out.open_call(block.get("id"), block.get("name")), block.get("input")
        else:
            self.add_reply(message_reply([block]))

    def _think(self, text: str) -> None:
        self.out.reasoning(text)
        self.thought.append(text)

    def _sign_thought(self, signature: str) -> None:
        thinking, self.thought = "".join(self.thought), []
        self.keep_reasoning({"type": "thinking", "thinking": thinking, "signature": signature})

    def _read_reason(self, reason: object, details: Record | None) -> None:
        if not reason or not isinstance(reason, str):
            return
        self.reason = reason
        if is_clean(reason):
            self.stopped += self.calls.values()
            self.calls = {}
            self._finish_stopped()
        elif reason == "refusal":
            self.out.refusal(str((details or {}).get("explanation") or "refusal"))
        elif reason == "schema_enforcement_failed":
            self.out.reject_calls("the provider could not keep the output to its schema")

    def _finish_stopped(self) -> None:
        stopped, self.stopped = self.stopped, []
        for call, opening_input in stopped:
            if not call.size:
                self.out.arguments(call, arguments_text(opening_input))
            self.out.finish_call(call)
