"""What every format's reader has, and the reader of whole responses."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, ClassVar

from sxml.errors import ParseError
from sxml.finish_reasons import is_clean
from sxml.messages._assembler import PartialCall
from sxml.messages._router import Router
from sxml.messages.message import Message
from sxml.messages.responses import NativeCall, Record, Reply, message_reply, replies

# A free-text tool's input is given as the arguments {"input": text}.
FREE_TEXT_START, FREE_TEXT_END = '{"input":"', '"}'

RunOf = tuple[bytes, str, Callable[[str], object]]


class Reader:
    """Reads the events of one stream into `out`.

    `event_type` is what a payload is decoded to: a struct of the needed fields where streams are long.
    `choice` is the index to follow, or None to take every event as the one choice.
    """

    event_type: ClassVar[Any] = dict

    def __init__(self, out: Router, choice: int | None) -> None:
        self.out = out
        self.choice = choice
        self.reason: str | None = None  # as the provider wrote it
        self.ended = False  # the format's sign of a clean end has been seen
        self.reasoning_blocks: list[Record] = []

    def read(self, event: Any) -> bool | None:
        """Read one event, and return True if nothing more can follow. An error event raises."""
        raise NotImplementedError

    def skips(self, kind: object) -> bool:
        """Whether events of this type are ignored, and so may have any shape."""
        return False

    def run_of(self, event: Any) -> RunOf | None:
        """If all that this event did was add text, which the same event with other text would do again:
        the text's key, the text, and the function that adds more. Those events are then not decoded."""
        return None

    def read_done(self) -> None:
        """`data: [DONE]` arrived. Gateways add it to every format, but only in one does it mean anything."""

    def settle(self, broken: bool) -> None:
        """The stream is over: close the calls that are known to be finished. The rest will count as cut."""

    def amend(self, message: Message) -> None:
        """Give the final message what no delta carries."""
        message.reasoning_blocks = self.reasoning_blocks

    def add_usage(self, usage: object) -> None:
        """Counts are running totals: a later one replaces, and null erases nothing."""
        if isinstance(usage, dict):
            totals = self.out.assembler.usage = self.out.assembler.usage or {}
            for name, count in usage.items():
                if count is not None:
                    if name not in totals:
                        self.out.note(name)
                    totals[name] = count

    def add_reply(self, reply: Reply) -> None:
        self.out.reasoning(reply.reasoning)
        self.out.content(reply.text)
        self.out.refusal(reply.refusal)
        self.reason = reply.finish_reason or self.reason
        self.keep_reasoning(*reply.reasoning_blocks)
        for call in reply.calls:
            self.add_call(call)
        for problem in reply.unknown:
            self.out.error(ParseError(problem, "unknown_part"))

    def keep_reasoning(self, *blocks: Record) -> None:
        for block in blocks:
            self.out.note(block)
            self.reasoning_blocks.append(block)

    def add_call(self, native: NativeCall) -> None:
        call = self.out.open_call(native.id, native.name)
        call.extra = native.extra
        self.out.arguments(call, arguments_text(native.arguments))
        if native.cut or not (is_clean(self.reason) or call.is_whole):
            self.out.cut_call(call)
        else:
            self.out.finish_call(call)

    def report_missing_choice(self, advice: str = "") -> None:
        self.out.error(
            ParseError(f"the response has no end for choice {self.choice}{advice}", "missing_choice")
        )


class WholeReader(Reader):
    """An unstreamed response, or a bare assistant message."""

    def read(self, event: Record) -> bool:
        self.add_usage(event.get("usage"))
        for reply in replies(event) or [message_reply(event)]:
            if self.choice in (None, reply.index):
                if reply.finish_reason == "schema_enforcement_failed":
                    reply.calls = [call._replace(cut=True) for call in reply.calls]
                self.add_reply(reply)
                self.ended = True
                return True
        self.report_missing_choice()
        return True


def arguments_text(arguments: object) -> str:
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))


def escaped(text: str) -> str:
    """`text` as it stands inside a JSON string."""
    return arguments_text([text])[2:-2]


def is_resent(call: PartialCall, text: str) -> bool:
    """Whether `text` is the call's arguments again, perhaps spaced or escaped in another way."""
    if call.size > 8 * len(text) + 64:  # so that a comparison never costs much more than its text
        return False
    try:
        return call.raw == text or bool(json.loads(call.raw) == json.loads(text))
    except (ValueError, RecursionError):
        return False


def restate(out: Router, call: PartialCall, arguments: str) -> None:
    """The provider repeats a call's whole arguments: they replace what it sent, and are never appended."""
    if arguments and not is_resent(call, arguments):
        out.replace_arguments(call, arguments)
