"""Gemini, whose every chunk has the shape of a whole response."""

from __future__ import annotations

import re
from typing import Any

from sxml.base.finish_reasons import is_clean
from sxml.errors import ParseError
from sxml.messages._assembler import PartialCall
from sxml.messages._router import Router
from sxml.messages.provider_error import ProviderError
from sxml.messages.providers.envelopes import replies
from sxml.messages.providers.reader import Reader
from sxml.messages.spellings import Record, message_reply
from sxml.messages.spellings.calls import arguments_text, thought_signature
from sxml.messages.spellings.reply import as_record, either, records_in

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
                self.reason = reply.finish_reason or self.reason
                parts = as_record(content).get("parts")
                for part in parts if isinstance(parts, list) else [parts]:
                    self._read_part(part)
                if reply.calls and reply.calls[-1].fault and not is_clean(reply.finish_reason):
                    self.add_call(reply.calls[-1], has_ended=True)  # the one that the finish reason tells of
            else:
                self.add_reply(reply)
            self.ended = self.reason is not None
            if self.reason == "CONTINUATION" and not reply.finish_reason:  # the SDK has resumed it
                self.reason, self.ended = None, False

    def _read_part(self, part: Any) -> None:
        call = either(as_record(part), "functionCall", "function_call")
        if not isinstance(call, dict):
            return self.add_reply(message_reply([part]))
        continues = either(call, "willContinue", "will_continue")
        pieces = either(call, "partialArgs", "partial_args")
        if call.get("name") or (self.streamed is None and (pieces or call.get("args"))):
            self.streamed = None
            if not continues and not pieces:
                return self.add_reply(message_reply([part]))
            self.streamed = StreamedCall(self.out, self.out.open_call(call.get("id"), call.get("name")))
        if self.streamed is not None:
            self.out.arguments(self.streamed.call, arguments_text(call.get("args") or None))
            self.streamed.call.extra = thought_signature(part) or self.streamed.call.extra
            for piece in records_in(pieces):
                self.streamed.add(piece)
            if not continues:
                if is_clean(self.reason) and not self.streamed.value_continues:  # or else it is cut
                    self.streamed.finish()
                self.streamed = None


class StreamedCall:
    """Vertex's `partialArgs`: values by JSON path, in document order, written out here as JSON text."""

    def __init__(self, out: Router, call: PartialCall) -> None:
        self.out = out
        self.call = call
        self.path: list[str | int] = []  # of the last value
        self.in_string = self.value_continues = False

    def add(self, piece: Record) -> None:
        written = str(either(piece, "jsonPath", "json_path"))
        path = [int(at) if at else dot or one or two for dot, at, one, two in _PATH_STEP.findall(written)]
        if not path or _PATH_STEP.sub("", written) != "$":
            raise ParseError(f"a partial argument has the unreadable path {written!r}", "invalid_event")
        self.value_continues = bool(either(piece, "willContinue", "will_continue"))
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
            if isinstance(step, int) and step != self._next_index(depth, shared):
                self.out.reject_call(self.call, "malformed", "the items of an array came out of order")
            text += "," if self.path and depth == shared else "[" if isinstance(step, int) else "{"
            text += "" if isinstance(step, int) else arguments_text([step])[1:-1] + ":"
        self.path = path
        return text

    def _next_index(self, depth: int, shared: int) -> int | None:
        if not self.path or depth > shared:
            return 0
        return last + 1 if isinstance(last := self.path[depth], int) else None

    def _close(self, depth: int) -> str:
        quote, self.in_string = '"' if self.in_string else "", False
        return quote + "".join("]" if isinstance(step, int) else "}" for step in reversed(self.path[depth:]))
