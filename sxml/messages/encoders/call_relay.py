"""Decide which tool calls a client gets, and when. Clients run any call that they can parse or mend.

By default calls are held until the stream ends, since a provider can still reject one that seemed good.

Otherwise a call's arguments go out while they are strict JSON, but only up to a point inside a string. The
client cannot parse that, and the rest follows only once the call is known to be good. One call streams at a
time, because clients take a new index to mean that the last call has ended.
"""

from __future__ import annotations

import json
import re
from typing import Any

from sxml.errors import SxmlError
from sxml.json import JsonParser
from sxml.json.repair.continuation import continuation
from sxml.messages._assembler import MessageDelta
from sxml.messages.message import InvalidCall, Message
from sxml.messages.tools import Tools

Fragment = dict[str, Any]  # an entry of a chunk's `tool_calls`

# The inside of a string, up to its closing quote or an unfinished escape.
_STRING_BODY = re.compile(r'(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+')
_MAY_BE_MARKUP = re.compile(r"""[^\w "',./:=)\]}-]""")


class CallRelay:
    def __init__(self, tools: Tools | None, hold_calls: bool) -> None:
        self._tools = tools
        self._hold_calls = hold_calls
        self._live: LiveCall | None = None
        self._seen: set[int | None] = set()
        self._streamed: dict[int | None, bool] = {}  # by a call's index: whether all of it has been sent

    @property
    def has_calls(self) -> bool:
        return bool(self._seen)

    def read(self, delta: MessageDelta) -> Fragment | None:
        """What can be sent of a call's delta now."""
        is_new = delta.index not in self._seen
        self._seen.add(delta.index)
        if self._live is not None:
            return self._continue(self._live, delta) if delta.index == self._live.index else None
        if not (is_new and self._may_stream(delta)):
            return None
        self._live = LiveCall(delta.index, delta.text)
        self._streamed[delta.index] = False
        function = {"name": delta.text, "arguments": ""}
        return {"index": len(self._streamed) - 1, "id": delta.id, "type": "function", "function": function}

    def fault(self, message: Message) -> str | None:
        """Why a call that has begun to go out must not run, if there is one."""
        for call in message.invalid_calls:
            if call.index in self._streamed:
                return call.reason
        return None if all(self._streamed.values()) else "the provider changed the call after it had begun"

    def release(self, message: Message) -> list[Fragment]:
        """The good calls that were held. Clients need them numbered without gaps."""
        held = [call for call in message.tool_calls if call.index not in self._streamed]
        return [{"index": index, **call.to_openai()} for index, call in enumerate(held, len(self._streamed))]

    def invalid_as_prose(self, message: Message) -> list[str]:
        """A line for each invalid call, unless the call's text has already gone out as content."""
        return [
            _as_prose(call)
            for call in message.invalid_calls
            if call.index in self._seen or not (call.raw and call.raw in message.content)
        ]

    def _may_stream(self, first: MessageDelta) -> bool:
        """A call is held if it has already ended, or if its tool is a Pydantic model, which may refuse it."""
        if self._hold_calls or first.kind != "tool_name" or not first.call.is_open:
            return False
        return self._tools is None or self._tools.model(first.text) is None

    def _continue(self, live: LiveCall, delta: MessageDelta) -> Fragment | None:
        place = {"index": len(self._streamed) - 1}
        if delta.kind == "tool_name":
            live.name += delta.text
            return place | {"function": {"name": delta.text}}
        if delta.kind == "tool_arguments":
            return place | {"function": {"arguments": text}} if (text := live.add(delta.text)) else None
        function = delta.call.to_openai()["function"]
        if function["name"] != live.name or (ending := live.ending(function["arguments"])) is None:
            return None
        self._live, self._streamed[delta.index] = None, True
        return place | {"function": {"arguments": ending}} | (delta.call.extra or {})


def _as_prose(call: InvalidCall) -> str:
    """One line, with HTML escapes so that no reader takes it for a call or for JSON."""
    text = f"This tool call was not run: {call.name} {call.raw} - {call.reason}"
    return _MAY_BE_MARKUP.sub(lambda match: f"&#{ord(match[0])};", text)


class LiveCall:
    """The arguments of the call that is streaming."""

    def __init__(self, index: int | None, name: str) -> None:
        self.index = index
        self.name = name
        # None once the text has proved sloppy.
        self._parser: JsonParser | None = JsonParser(strict=True, fail_fast=True)
        self._sent: list[str] = []
        self._held: list[str] = []  # what followed the last string
        self._escape = ""  # an unfinished escape at the end of the last piece
        self._in_string = False

    def add(self, text: str) -> str:
        """The text that can be sent now."""
        if self._parser is None:
            return ""
        try:
            self._parser.write(text)
            is_object = isinstance(self._parser.value, dict | None)
        except SxmlError:
            is_object = False
        if not is_object:
            self._parser = None
            return ""
        text, self._escape = self._escape + text, ""
        position, safe = 0, None
        while position < len(text):
            if self._in_string:
                position = safe = _STRING_BODY.match(text, position).end()  # type: ignore[union-attr]
                if not text.startswith('"', position):
                    text, self._escape = text[:position], text[position:]
                    break
            elif (position := text.find('"', position)) < 0:
                break
            position, self._in_string = position + 1, not self._in_string
        if safe is None:
            self._held.append(text)
            return ""
        self._sent.append("".join(self._held) + text[:safe])
        self._held = [text[safe:]]
        return self._sent[-1]

    def ending(self, arguments: str) -> str | None:
        """The text that finishes what was sent, so that it means `arguments`. None if no text can."""
        sent = "".join(self._sent)
        if arguments.startswith(sent):
            return arguments[len(sent) :]
        return continuation(sent, json.loads(arguments))
