"""Gemini, whose every chunk has the shape of a whole response."""

from __future__ import annotations

import re

from sxml.errors import ParseError
from sxml.messages._assembler import PartialCall
from sxml.messages._router import Router
from sxml.messages.message import ProviderError
from sxml.messages.providers.base import Reader, arguments_text
from sxml.messages.responses import Record, either, message_reply, records_in, replies, thought_signature

_PATH_STEP = re.compile(r"""\.([^.\[]+)|\[(\d{1,9})\]|\[(?:'([^']*)'|"([^"]*)")\]""")


class GeminiReader(Reader):
    def __init__(self, out: Router, choice: int | None) -> None:
        super().__init__(out, choice)
        self.streamed: StreamedCall | None = None

    def read(self, event: Record) -> None:
        if event.get("error"):
            raise ProviderError.from_body(event)
        self.add_usage(either(event, "usageMetadata", "usage_metadata"))
        for reply in replies(event):
            if self.choice not in (None, reply.index) and not reply.refusal:
                continue
            if reply.path[:1] == ("candidates",) and (reply.calls or (self.streamed and not reply.refusal)):
                content = records_in(event["candidates"])[int(reply.path[1])].get("content")
                for part in records_in(content.get("parts") if isinstance(content, dict) else None):
                    self._read_part(part)
                self.reason = reply.finish_reason or self.reason
            else:
                self.add_reply(reply)
            self.ended = self.reason is not None
            if self.reason == "CONTINUATION" and not reply.finish_reason:  # the SDK has resumed it
                self.reason, self.ended = None, False

    def _read_part(self, part: Record) -> None:
        call = either(part, "functionCall", "function_call")
        if not isinstance(call, dict):
            return self.add_reply(message_reply([part]))
        continues = either(call, "willContinue", "will_continue")
        pieces = either(call, "partialArgs", "partial_args")
        if call.get("name"):
            if not continues and not pieces:
                return self.add_reply(message_reply([part]))
            self.streamed = StreamedCall(self.out, self.out.open_call(call.get("id"), call["name"]))
        if self.streamed is not None:
            self.streamed.call.extra = thought_signature(part) or self.streamed.call.extra
            for piece in records_in(pieces):
                self.streamed.add(piece)
            if not continues:
                self.streamed.finish()
                self.streamed = None


class StreamedCall:
    """Vertex's `partialArgs`: values by JSON path, in document order, written out here as JSON text."""

    def __init__(self, out: Router, call: PartialCall) -> None:
        self.out = out
        self.call = call
        self.path: list[str | int] = []  # of the last value
        self.in_string = False

    def add(self, piece: Record) -> None:
        written = str(either(piece, "jsonPath", "json_path"))
        path = [int(at) if at else dot or one or two for dot, at, one, two in _PATH_STEP.findall(written)]
        if not path:
            raise ParseError(f"a partial argument has the unreadable path {written!r}", "invalid_event")
        text = "" if self.in_string and path == self.path else self._move_to(path)
        if (string := either(piece, "stringValue", "string_value")) is not None:
            text += arguments_text([string])[2 if self.in_string else 1 : -2]
            self.in_string = True
        elif not self.in_string:
            number = either(piece, "numberValue", "number_value")
            if isinstance(number, float) and number.is_integer():  # the SDK makes a float of every number
                number = int(number)
            text += arguments_text([either(piece, "boolValue", "bool_value") if number is None else number])[
                1:-1
            ]
        self.out.arguments(self.call, text)

    def finish(self) -> None:
        self.out.arguments(self.call, self._close(0))
        self.out.finish_call(self.call)

    def _move_to(self, path: list[str | int]) -> str:
        """Close the containers that `path` leaves, and open those that it enters."""
        shared = 0
        while shared < min(len(path), len(self.path)) - 1 and path[shared] == self.path[shared]:
            shared += 1
        text = self._close(shared + 1)
        for depth, step in enumerate(path[shared:], shared):
            text += "," if self.path and depth == shared else "[" if isinstance(step, int) else "{"
            text += "" if isinstance(step, int) else arguments_text([step])[1:-1] + ":"
        self.path = path
        return text

    def _close(self, depth: int) -> str:
        quote, self.in_string = '"' if self.in_string else "", False
        return quote + "".join("]" if isinstance(step, int) else "}" for step in reversed(self.path[depth:]))
