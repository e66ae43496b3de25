"""OpenAI Responses."""

from __future__ import annotations

from functools import partial
from typing import Any

from msgspec import Struct

from sxml.errors import ParseError
from sxml.messages._assembler import PartialCall
from sxml.messages._router import Router
from sxml.messages.message import Message, ProviderError
from sxml.messages.providers.base import (
    FREE_TEXT_START,
    Reader,
    RunOf,
    arguments_text,
    escaped,
    restate,
)
from sxml.messages.responses import NativeCall, Record, message_reply

_CHANNELS = {
    "output_text": "content",
    "reasoning_summary_text": "reasoning",
    "reasoning_text": "reasoning",
    "refusal": "refusal",
}
_TEXT_DELTAS = {f"response.{name}.delta": channel for name, channel in _CHANNELS.items()}
_TEXT_DONE = {f"response.{name}.done": channel for name, channel in _CHANNELS.items()}
_TERMINAL = ("response.completed", "response.incomplete", "response.failed")
_KNOWN = (
    *_TEXT_DELTAS,
    *_TEXT_DONE,
    *_TERMINAL,
    "response.output_item.",
    "error",
    "response.function_call_arguments.",
    "response.custom_tool_call_input.delta",
)


class Details(Struct, gc=False):
    reason: str | None = None


class Response(Struct, gc=False):
    status: str | None = None
    incomplete_details: Details | None = None
    output: list[Record] | None = None
    usage: Any = None
    error: Any = None


class Event(Struct, gc=False):
    type: str = ""
    output_index: int | None = None
    item_id: str | None = None
    delta: str | Record | None = None  # an object in some events of the tools that the provider runs
    text: str | None = None
    refusal: str | None = None
    arguments: Any = None
    item: Record | None = None
    response: Response | None = None
    error: Any = None
    code: Any = None
    message: Any = None


class Item:
    """What has been sent of one output item, so that the events that repeat it add only what is missing."""

    def __init__(self) -> None:
        self.call: PartialCall | None = None
        self.is_kept = False  # among the reasoning blocks
        self.sent: dict[str, list[str]] = {channel: [] for channel in _CHANNELS.values()}
        self.part_starts = dict.fromkeys(self.sent, 0)  # as places in those lists


class ResponsesReader(Reader):
    event_type = Event

    def __init__(self, out: Router, choice: int | None) -> None:
        super().__init__(out, choice)
        self.items: dict[object, Item] = {}  # by output index and by id
        self.restated = False
        self.writers = {"content": out.content, "reasoning": out.reasoning, "refusal": out.refusal}

    def read(self, event: Event) -> bool | None:
        kind, delta = event.type, event.delta if isinstance(event.delta, str) else ""
        if channel := _TEXT_DELTAS.get(kind):
            self._add_text(self._item_of(event), channel, delta)
        elif kind == "response.function_call_arguments.delta":
            self.out.arguments(self._call(event), delta)
        elif kind == "response.custom_tool_call_input.delta":
            call = self._call(event)
            self.out.arguments(call, ("" if call.size else FREE_TEXT_START) + escaped(delta))
        elif kind == "response.function_call_arguments.done":
            restate(self.out, self._call(event), arguments_text(event.arguments))
        elif channel := _TEXT_DONE.get(kind):
            item = self._item_of(event)
            self._add_missing(item, channel, event.text or event.refusal or "", item.part_starts[channel])
        elif kind == "response.output_item.added" and event.item:
            item = self._item(event.output_index, event.item.get("id"))
            if event.item.get("type") in ("function_call", "custom_tool_call"):
                self._open_call(item, message_reply([event.item]).calls[0])
        elif kind == "response.output_item.done" and event.item:
            self._read_item(self._item(event.output_index, event.item.get("id")), event.item, False)
        elif kind in _TERMINAL:
            self._read_terminal(kind.removeprefix("response."), event.response or Response())
            return True
        elif kind == "error" or event.error:
            raise ProviderError.from_body(
                {"error": event.error or {"code": event.code, "message": event.message}}
            )
        return None

    def skips(self, kind: object) -> bool:
        return isinstance(kind, str) and not kind.startswith(_KNOWN)

    def amend(self, message: Message) -> None:
        super().amend(message)
        if self.restated and message.raw == message.content:
            items = dict.fromkeys(self.items.values())
            message.content = message.raw = "".join(text for item in items for text in item.sent["content"])
        elif self.restated:  # a dialect has read the wrong text
            message.complete = False

    def run_of(self, event: Event) -> RunOf | None:
        if not event.delta or not isinstance(event.delta, str):
            return None
        if channel := _TEXT_DELTAS.get(event.type):
            return b"delta", event.delta, partial(self._add_text, self._item_of(event), channel)
        if event.type == "response.function_call_arguments.delta":
            return b"delta", event.delta, partial(self.out.arguments, self._call(event))
        return None

    def _item_of(self, event: Event) -> Item:
        return self.items.get(event.item_id) or self._item(event.output_index, event.item_id)

    def _item(self, output_index: int | None, item_id: object) -> Item:
        keys = [key for key in (item_id, output_index) if isinstance(key, str | int)] or ["only"]
        item = next((self.items[key] for key in keys if key in self.items), None) or Item()
        for key in keys:
            if key not in self.items:
                self.out.note(key)
                self.items[key] = item
        return item

    def _call(self, event: Event) -> PartialCall:
        item = self._item_of(event)
        if item.call is None:
            item.call = self.out.open_call(None, None)
        return item.call

    def _open_call(self, item: Item, native: NativeCall) -> PartialCall:
        if item.call is None:
            item.call = self.out.open_call(native.id, native.name)
        elif not item.call.name:
            self.out.identify(item.call, native.id or item.call.id)
            self.out.name(item.call, native.name)
        return item.call

    def _read_item(self, item: Item, record: Record, response_completed: bool) -> None:
        whole = message_reply([record])
        self._add_missing(item, "reasoning", whole.reasoning)
        self._add_missing(item, "content", whole.text)
        self._add_missing(item, "refusal", whole.refusal)
        if whole.reasoning_blocks and not item.is_kept:
            self.keep_reasoning(*whole.reasoning_blocks)
            item.is_kept = True
        if whole.calls:
            call = self._open_call(item, whole.calls[0])
            restate(self.out, call, arguments_text(whole.calls[0].arguments))
            # Not every server marks an item that the token limit cut, so doubtful ones wait for the end.
            if whole.calls[0].cut:
                self.out.cut_call(call)
            elif response_completed or call.is_whole:
                self.out.finish_call(call)

    def _add_missing(self, item: Item, channel: str, whole: str, start: int = 0) -> None:
        """`whole` is all of the item's text from the piece at `start` on."""
        pieces = item.sent[channel]
        if whole:
            sent = "".join(pieces[start:])
            if whole.startswith(sent):
                self.writers[channel](whole[len(sent) :])
                sent = whole
            elif channel == "content":  # deltas cannot be taken back, but the message can be right
                self.out.note(sent := whole)
                if not self.restated:
                    self.out.error(ParseError("the deltas differ from the provider's final text", "restated"))
                self.restated = True
            pieces[start:] = [sent]
        item.part_starts[channel] = len(pieces)

    def _add_text(self, item: Item, channel: str, text: str) -> None:
        if text:
            self.writers[channel](text)
            item.sent[channel].append(text)

    def _read_terminal(self, status: str, response: Response) -> None:
        self.add_usage(response.usage)
        if status == "completed" and response.status == "incomplete":
            status = "incomplete"
        self.reason = (response.incomplete_details or Details()).reason or status
        if status == "failed":
            raise ProviderError.from_body({"error": response.error or "the response failed"})
        for position, record in enumerate(response.output or ()):
            self._read_item(self._item(position, record.get("id")), record, status == "completed")
        if status == "completed":
            for item in self.items.values():
                if item.call is not None:
                    self.out.finish_call(item.call)
        self.ended = True
