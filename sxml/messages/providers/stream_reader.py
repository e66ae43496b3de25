"""The base class of the providers' stream readers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from sxml.base.finish_reasons import is_clean, tells_of_a_call
from sxml.errors import ParseError
from sxml.messages.call_text import arguments_text
from sxml.messages.spellings import NativeCall, Record, Reply
from sxml.messages.spellings.reply import MAX_UNKNOWN, not_read
from sxml.messages.usage import Usage

if TYPE_CHECKING:
    from sxml.messages._assembler import PartialCall
    from sxml.messages._router import Router
    from sxml.messages.message import Message


# After these finish reasons, every call is invalid, with this kind and reason.
FAILED_TURNS: dict[str | None, tuple[str, str]] = {
    "schema_enforcement_failed": ("rejected", "the provider could not keep the output to its schema"),
    "malformed_tool_use": ("malformed", "the provider could not read the call"),
}
_KEEP_ALIVES = ("", "ping", "keepalive", "keep_alive", "heartbeat")

AddedText = tuple[bytes, str, Callable[[str], object]]  # its key in the event, itself, and how to add more


class StreamReader:
    """Reads the events of one stream, and writes their text and calls to `out`.

    A subclass needs `recognises` and `read`. The decoder calls `read` for each event, and at the end
    `settle`, `conclude` and `amend`. `choice` is the index of the choice to read, or None to ignore indexes.
    """

    event_type: ClassVar[Any] = dict  # what an event is decoded to; a msgspec struct is faster than a dict
    quiet_events: ClassVar[tuple[str, ...]] = ()  # prefixes of the event types that add nothing to a message
    header_key: ClassVar[str] = ""  # the first event's field that holds the id and the model, if any
    id_keys: ClassVar[tuple[str, ...]] = ("id",)
    model_keys: ClassVar[tuple[str, ...]] = ("model",)

    usage_type = Usage
    blocks_key: str | None = None  # the field of a chat message in which `reasoning_blocks` go back
    skipped = ""  # the name of a part that was left out; it is reported only if the message is empty
    is_restated = False  # the provider took back content that it had sent
    _reported: tuple[str, ...] = ()
    _rejected = 0

    def __init__(self, out: Router, choice: int | None) -> None:
        self.out = out
        self.choice = choice
        self.reason: str | None = None  # as the provider wrote it
        self.ended = False  # the format's sign of a clean end has been seen
        self.reasoning_blocks: list[Record] = []

    @staticmethod
    def recognises(record: Record) -> bool:
        """Whether a stream that starts with this event is in the reader's format."""
        return False

    def read(self, event: Any) -> bool | None:
        """Read one event, and return True if nothing more can follow. An error event raises."""
        raise NotImplementedError

    def reads(self, kind: str) -> bool:
        """Whether events of this type are read. Others may have any shape."""
        return True

    def look_over(self, record: Record) -> bool:
        """Gets each event as a dict, with the fields that `event_type` drops, until it returns True."""
        return True

    def text_added_by(self, event: Any) -> AddedText | None:
        """The text of an event that only added text. The decoder then takes the text straight out of the
        following events that have the same shape, without decoding them."""
        return None

    def read_done(self) -> None:
        """`data: [DONE]` arrived. Gateways add it to every format, but it is an end marker only in Chat."""

    def settle(self, broken: bool) -> None:
        """The stream is over: close the calls that are known to be finished. The rest will count as cut."""

    def conclude(self, ended_cleanly: bool) -> bool:
        """End the text, and say whether the message is complete. It is not if nothing in it could be read."""
        out = self.out
        is_whole = out.end_text(self.reason if ended_cleanly else "length") and ended_cleanly
        if self.reason != "stop" and not out.calls and tells_of_a_call(self.reason):
            self.report("the provider says that the model called a tool, but sent no call", "missing_call")
        if is_whole and self.skipped and out.is_empty:
            self.report(not_read("nothing but", self.skipped))
        return is_whole and not (self._reported and out.is_empty)

    def amend(self, message: Message) -> None:
        """Give the final message what no delta carries."""
        message.reasoning_blocks = self.reasoning_blocks
        if self.blocks_key:
            message._blocks_key = self.blocks_key
        if self.is_restated and message.raw == message.content:
            message.content = message.raw = self.final_text(message.raw)
        elif self.is_restated:  # a dialect has read the wrong text
            message.complete = False

    def final_text(self, sent: str) -> str:
        """The content for the final message, after the provider took back some of what was `sent`."""
        return sent

    def add_usage(self, usage: object) -> None:
        """Counts are running totals, so a later one replaces an earlier one. A null is ignored."""
        if isinstance(usage, dict):
            totals = self.out.assembler.usage = self.out.assembler.usage or self.usage_type()
            for name, count in usage.items():
                if count is not None:
                    if name not in totals:
                        self.out.note(name)
                    totals[name] = count

    def add_reply(self, reply: Reply) -> None:
        """Write a whole reply, or the part of one that an event holds."""
        out, position = self.out, 0
        self.reason = reply.finish_reason or self.reason
        if reply.reasoning:
            out.reasoning(reply.reasoning)
        for start, end in reply.commentary:
            out.content(reply.text[position:start])
            out.assembler.in_commentary = True
            out.content(reply.text[start:end])
            out.assembler.in_commentary, position = False, end
        out.content(reply.text[position:])
        if reply.refusal:
            out.refusal(reply.refusal)
        if reply.reasoning_blocks:
            self.keep_reasoning(*reply.reasoning_blocks)
            self.blocks_key = reply.blocks_key or self.blocks_key
        for call in reply.calls:
            self.add_call(call, has_ended=call is not reply.calls[-1] or reply.last_call_ended)
        if reply.unknown or reply.skipped:
            self.add_unread(reply)

    def add_unread(self, reply: Reply) -> None:
        self.skipped = reply.skipped or self.skipped
        for problem in reply.unknown:
            self.report(problem)

    def keep_reasoning(self, *blocks: Record) -> None:
        for block in blocks:
            self.out.note(block)
            self.reasoning_blocks.append(block)

    def open_call(self, native: NativeCall) -> PartialCall:
        call = self.out.open_call(native.id, native.name)
        call.extra, call.namespace = native.extra, native.namespace
        return call

    def add_call(self, native: NativeCall, has_ended: bool) -> None:
        """Servers close the JSON of a cut call. So after a cut, a call is good only if it `has_ended`."""
        call = self.open_call(native)
        self.out.arguments(call, arguments_text(native.arguments))
        if fault := native.fault or FAILED_TURNS.get(self.reason):
            self.out.reject_call(call, *fault)
        elif native.cut or not (is_clean(self.reason) or (has_ended and call.is_whole)):
            self.out.cut_call(call)
        else:
            self.out.finish_call(call)

    def reject_calls(self, kind: str, reason: str) -> None:
        """Make every call so far invalid, even one that was judged good."""
        for call in self.out.calls[self._rejected :]:
            self.out.reject_call(call, kind, reason)
        self._rejected = len(self.out.calls)

    def skip_event(self, kind: str) -> None:
        if kind not in _KEEP_ALIVES and not kind.startswith(self.quiet_events):
            self.report(not_read("an event of the type", kind))

    def report(self, problem: str, kind: str = "unknown_part") -> None:
        """Add an error, once, for something that the model sent and the message lacks."""
        if problem not in self._reported and len(self._reported) < MAX_UNKNOWN:
            self._reported += (problem,)
            self.out.error(ParseError(problem, kind))

    def report_missing_choice(self, advice: str = "") -> None:
        problem = f"the response has no end for choice {self.choice}{advice}"
        self.out.error(ParseError(problem, "missing_choice"))

    def report_restated(self, problem: str) -> None:
        if not self.is_restated:
            self.is_restated = True
            self.out.error(ParseError(problem, "restated"))
