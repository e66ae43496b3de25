"""OpenAI Chat Completions, legacy completions, and the many servers that resemble them."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, astuple

from sxml.base.finish_reasons import STOP_SEQUENCE, finish_reason_in, is_clean
from sxml.messages._router import Router
from sxml.messages.message import Message
from sxml.messages.provider_error import ProviderError
from sxml.messages.providers.chat_calls import CallFragment, ChatCalls, Function
from sxml.messages.providers.chat_reasoning import SignedReasoning
from sxml.messages.providers.reader import Reader, RunOf
from sxml.messages.spellings import Record, message_reply
from sxml.messages.spellings.parts import thought_text
from sxml.messages.spellings.reply import as_record, not_read, records_in
from sxml.messages.spellings.turns import unknown_field


class Delta(Struct, gc=False):
    content: str | list[Any] | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    tool_calls: list[CallFragment] | None = None
    refusal: str | None = None
    reasoning_details: Any = None
    thinking_blocks: Any = None
    function_call: Function | None = None
    thinking: Any = None
    reasoning_text: Any = None
    toolCalls: list[CallFragment] | None = None
    audio: Any = None
    images: Any = None


_DELTA_KEYS = frozenset(Delta.__struct_fields__)


class Choice(Struct, gc=False):
    index: int | None = None
    delta: Delta | None = None
    finish_reason: Any = None
    text: str | None = None
    error: Any = None
    usage: Any = None  # Moonshot's
    finishReason: Any = None
    stop_reason: Any = None
    matched_stop: Any = None
    native_finish_reason: Any = None


class Chunk(Struct, gc=False):
    choices: list[Choice] | None = None
    usage: Any = None
    x_groq: Any = None
    error: Any = None
    message: Any = None
    type: Any = None


class ChatReader(Reader):
    event_type = Chunk

    def __init__(self, out: Router, choice: int | None) -> None:
        super().__init__(out, choice)
        self.calls = ChatCalls(out)
        self.signed = SignedReasoning(out)
        self.add_content = out.content  # looked up once, since nearly every event needs it
        self.saw_choice = self.other_finished = False
        self.has_plain_reasoning = False  # which the signed blocks then only repeat

    def read(self, event: Chunk) -> None:
        if event.usage:
            self.add_usage(event.usage)
        elif event.x_groq and isinstance(event.x_groq, dict):
            self.add_usage(event.x_groq.get("usage"))
        if event.error:
            raise ProviderError.from_body({"error": event.error})
        if event.choices is None:
            if event.message and isinstance(event.message, str):  # an error without its envelope
                raise ProviderError.from_body({"message": event.message})
            if isinstance(event.type, str) and not event.usage:
                self.skip_event(event.type)
            return
        for choice in event.choices:
            if (choice.index or 0) != self.choice and self.choice is not None:
                self.other_finished |= bool(choice.finish_reason)
                continue
            self.saw_choice = True
            if (delta := choice.delta) is None:
                self.add_content(choice.text or "")
            else:
                # One delta can carry several kinds of update.
                thought = delta.reasoning_content or delta.reasoning or delta.thinking or delta.reasoning_text
                if thought:
                    self.has_plain_reasoning = True
                if delta.reasoning_details or delta.thinking_blocks:
                    self.blocks_key = "reasoning_details" if delta.reasoning_details else "thinking_blocks"
                    signed = self.signed.add(delta.reasoning_details or delta.thinking_blocks)
                    thought = thought if self.has_plain_reasoning else signed
                if thought:
                    self.out.reasoning(thought if type(thought) is str else thought_text(thought))
                if content := delta.content or choice.text:
                    if type(content) is str:
                        self.add_content(content)
                    else:
                        self.add_reply(message_reply(content))
                if delta.refusal:
                    self.out.refusal(delta.refusal)
                if fragments := delta.tool_calls or delta.toolCalls:
                    for fragment in fragments:
                        self.calls.read(fragment)
                    if delta.function_call and delta.function_call.name:
                        self._check_copy(delta.function_call.name)
                elif delta.function_call:
                    self.calls.read(CallFragment(index=0, function=delta.function_call))
                if delta.audio or delta.images:
                    self.report(not_read("the field", "audio" if delta.audio else "images"))
            if choice.usage:
                self.add_usage(choice.usage)
            if choice.finish_reason or choice.error or choice.stop_reason or choice.finishReason:
                self._read_finish(choice)

    def look_over(self, record: Record) -> bool:
        """Until a known field has brought something, an unknown one may hold the reply."""
        for choice in records_in(record.get("choices")):
            delta = as_record(choice.get("delta"))
            if choice.get("text") or any(delta[key] for key in _DELTA_KEYS.intersection(delta)):
                return True
            in_message = "message" if choice.get("message") else ""
            self.skipped = unknown_field(delta) or in_message or self.skipped
        return False

    def amend(self, message: Message) -> None:
        if self.signed.drafts:
            self.reasoning_blocks += self.signed.blocks()
        super().amend(message)

    def run_of(self, event: Chunk) -> RunOf | None:
        if event.choices is None or len(event.choices) != 1 or self.ended:
            return None
        [choice] = event.choices
        delta = choice.delta
        if (
            delta is None
            or self.choice not in (None, choice.index or 0)
            or len([*filter(None, astuple(delta))]) != 1
        ):
            return None
        if delta.content and type(delta.content) is str:
            return b"content", delta.content, self.add_content
        if delta.reasoning_content:
            return b"reasoning_content", delta.reasoning_content, self.out.reasoning
        if delta.reasoning and type(delta.reasoning) is str:
            return b"reasoning", delta.reasoning, self.out.reasoning
        return (
            self.calls.run_of(delta.tool_calls[0])
            if delta.tool_calls and len(delta.tool_calls) == 1
            else None
        )

    def _check_copy(self, name: str) -> None:
        """Beside `tool_calls`, the older field `function_call` should only repeat one of them."""
        if all(call.name != name for call in self.out.calls):
            reason = "the call in function_call is none of those in tool_calls"
            self.out.reject_call(self.out.open_call(None, name), "malformed", reason)

    def _read_finish(self, choice: Choice) -> None:
        reason = finish_reason_in(asdict(choice))
        # Gateways add a "stop" of their own after a cut.
        if reason and is_clean(self.reason) and (self.reason, reason) != (STOP_SEQUENCE, "stop"):
            self.reason = reason
        if choice.error or reason == "error":
            raise ProviderError.from_body({"error": choice.error or "the generation failed"})
        if reason is None:
            return
        self.ended = True
        if is_clean(self.reason):
            self.calls.finish_whole()

    def read_done(self) -> None:
        self.ended = self.ended or (self.saw_choice and not self.other_finished)

    def settle(self, broken: bool) -> None:
        if not self.ended and (self.other_finished or not self.saw_choice):
            self.report_missing_choice("; if the server counts tokens in choice.index, pass n=1")
        clean = self.ended and not broken and is_clean(self.reason)
        self.calls.settle(clean, stopped=not self.ended, has_reason=bool(self.reason))
