"""Pass tool calls on to a client that knows nothing of verdicts, and runs whatever parses.

A call streams on only while it is strict JSON, and what has been sent always stops inside a string. So it
parses only once a good verdict has supplied its end, which is also where a repair goes. One call streams at a
time, since clients take a new index for the end of the last one; the others follow whole, if they are good.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

from sxml.errors import SxmlError
from sxml.json import JsonParser

if TYPE_CHECKING:
    from sxml.messages._assembler import MessageDelta
    from sxml.messages.message import ToolCall
    from sxml.messages.tools import Tools

Fragment = dict[str, Any]  # an entry of a chunk's `tool_calls`

_BODY = r'(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+'  # of a string, up to its quote or an unfinished escape
_STRING_BODY = re.compile(_BODY)
_STRING = re.compile(f'"({_BODY})"')


class CallRelay:
    def __init__(self, tools: Tools | None, hold_calls: bool) -> None:
        self._tools = tools
        self._hold_calls = hold_calls
        self._live: LiveCall | None = None
        self._seen: set[int | None] = set()
        self._waiting: list[ToolCall] = []  # good, and behind the live call
        self._count = 0  # clients need the calls numbered without gaps
        self.sent_broken_call = False

    def read(self, delta: MessageDelta) -> list[Fragment]:
        is_new, live = delta.index not in self._seen, self._live
        self._seen.add(delta.index)
        if live is not None and delta.index == live.index:
            return self._continue(live, delta)
        if delta.kind == "tool_done":
            self._waiting.append(delta.call)
            return self.release() if live is None else []
        if live is None and is_new and self._may_stream(delta):
            self._live = LiveCall(delta.index)
            function = {"name": delta.text, "arguments": ""}
            return [self._numbered({"id": delta.id, "type": "function", "function": function})]
        return []

    def release(self) -> list[Fragment]:
        """The calls that were waiting. A call that is still live will never be finished."""
        self.sent_broken_call |= self._live is not None
        waiting, self._waiting, self._live = self._waiting, [], None
        return [self._numbered(call.to_openai()) for call in waiting]

    def _may_stream(self, first: MessageDelta) -> bool:
        """A call that has its verdict already, or that a Pydantic model may refuse, is not worth the risk."""
        if self._hold_calls or first.kind != "tool_name" or not first.call.is_open:
            return False
        return self._tools is None or self._tools.model(first.text) is None

    def _continue(self, live: LiveCall, delta: MessageDelta) -> list[Fragment]:
        place = {"index": self._count - 1}
        if delta.kind == "tool_name":
            return [place | {"function": {"name": delta.text}}]
        if delta.kind == "tool_arguments":
            return [place | {"function": {"arguments": text}}] if (text := live.add(delta.text)) else []
        whole = delta.call.to_openai()
        if (ending := live.ending(whole["function"]["arguments"])) is None:
            self._waiting.insert(0, delta.call)
            return self.release()
        self._live = None
        return [place | {"function": {"arguments": ending}} | (delta.call.extra or {}), *self.release()]

    def _numbered(self, fragment: Fragment) -> Fragment:
        self._count += 1
        return {"index": self._count - 1, **fragment}


class LiveCall:
    """The arguments of the call that is streaming."""

    def __init__(self, index: int | None) -> None:
        self.index = index
        # None once the text has proved sloppy.
        self._parser: JsonParser | None = JsonParser(strict=True, fail_fast=True)
        self._sent: list[str] = []
        self._held: list[str] = []  # what followed the last string
        self._escape = ""  # an unfinished one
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
        """What makes the text sent so far mean `arguments`, however each is spaced; None if nothing can."""
        sent = "".join(self._sent)
        if arguments.startswith(sent):
            return arguments[len(sent) :]
        *closed, last = _STRING.findall(sent + '"')
        written = json.dumps(json.loads(f'"{last}"'))[:-1]
        wanted = json.loads(arguments)
        whole = json.dumps(wanted)
        for string in islice(_STRING.finditer(whole), len(closed), len(closed) + 1):
            ending = whole[string.start() + len(written) :]
            with suppress(ValueError):
                if json.loads(sent + ending) == wanted:
                    return ending
        return None
