"""OpenAI Responses."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from sxml.messages._assembler import PartialCall
from sxml.messages._router import Router
from sxml.messages.message import ProviderError
from sxml.messages.providers.base import (
    FREE_TEXT_START,
    Reader,
    arguments_text,
    escaped,
    restate,
)
from sxml.messages.responses import Record, message_reply

_CHANNELS = {
    "output_text": "content",
    "reasoning_summary_text": "reasoning",
    "reasoning_text": "reasoning",
    "refusal": "refusal",
}
_TEXT_DELTAS = {f"response.{name}.delta": channel for name, channel in _CHANNELS.items()}
_TEXT_DONE = {f"response.{name}.done": channel for name, channel in _CHANNELS.items()}
_TERMINAL = ("response.completed", "response.incomplete", "response.failed")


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
        self.sent = dict.fromkeys(_CHANNELS.values(), 0)
        self.part_starts = self.sent.copy()


class ResponsesReader(Reader):
    event_type = Event

    def __init__(self, out: Router, choice: int | None) -> None:
        super().__init__(out, choice)
        self.items: dict[object, Item] = {}  # by output index and by id
        self.writers = {"content": out.content, "reasoning": out.reasoning, "refusal": out.refusal}

    def read(self, event: Event) -> bool | None:
        kind, delta = event.type, event.delta if isinstance(event.delta, str) else ""
        if channel := _TEXT_DELTAS.get(kind):
            self.writers[channel](delta)
            item = self.items.get(event.item_id) or self._item(event.output_index, event.item_id)
            item.sent[channel] += len(delta)
        elif kind == "response.function_call_arguments.delta":
            self.out.arguments(self._call(event), delta)
        elif kind == "response.custom_tool_call_input.delta":
            call = self._call(event)
            self.out.arguments(call, ("" if call.size else FREE_TEXT_START) + escaped(delta))
        elif kind == "response.function_call_arguments.done":
            restate(self.out, self._call(event), arguments_text(event.arguments))
        elif channel := _TEXT_DONE.get(kind):
            item = self._item(event.output_index, event.item_id)
            self._add_missing(item, channel, event.text or event.refusal or "", item.part_starts[channel])
            item.part_starts[channel] = item.sent[channel]
        elif kind == "response.output_item.added" and event.item:
            self._open_call(self._item(event.output_index, event.item.get("id")), event.item)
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

    def _item(self, output_index: int | None, item_id: object) -> Item:
        keys = [key for key in (item_id, output_index) if isinstance(key, str | int)] or ["only"]
        item = next((self.items[key] for key in keys if key in self.items), None) or Item()
        for key in keys:
            if key not in self.items:
                self.out.note(key)
                self.items[key] = item
        return item

    def _call(self, event: Event) -> PartialCall:
        item = self.items.get(event.item_id) or self._item(event.output_index, event.item_id)
        if item.call is None:
            item.call = self.out.open_call(None, None)
        return item.call

    def _open_call(self, item: Item, record: Record) -> None:
        if record.get("type") not in ("function_call", "custom_tool_call"):
            return
        if item.call is None:
            item.call = self.out.open_call(record.get("call_id"), record.get("name"))
        elif not item.call.name:
            self.out.identify(item.call, record.get("call_id") or item.call.id)
            self.out.name(item.call, record.get("name") or "")

    def _read_item(self, item: Item, record: Record, response_completed: bool) -> None:
        whole = message_reply([record])
        self._add_missing(item, "reasoning", whole.reasoning)
        self._add_missing(item, "content", whole.text)
        self._add_missing(item, "refusal", whole.refusal)
        self._open_call(item, record)
        if item.call is not None and whole.calls:
            restate(self.out, item.call, arguments_text(whole.calls[0].arguments))
            # Not every server marks an item that the token limit cut, so doubtful ones wait for the end.
            if whole.calls[0].cut:
                self.out.cut_call(item.call)
            elif response_completed or item.call.is_whole:
                self.out.finish_call(item.call)

    def _add_missing(self, item: Item, channel: str, whole: str, start: int = 0) -> None:
        missing = whole[item.sent[channel] - start :]
        self.writers[channel](missing)
        item.sent[channel] += len(missing)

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
