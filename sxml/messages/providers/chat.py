"""OpenAI Chat Completions, legacy completions, and the many servers that resemble them."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from sxml.finish_reasons import is_clean
from sxml.messages._router import Router
from sxml.messages.message import ProviderError
from sxml.messages.providers.base import Reader, RunOf
from sxml.messages.providers.chat_calls import CallFragment, ChatCalls, Function
from sxml.messages.responses import message_reply, reasoning_details_text


class Delta(Struct, gc=False):
    content: str | list[Any] | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    tool_calls: list[CallFragment] | None = None
    refusal: str | None = None
    reasoning_details: Any = None
    function_call: Function | None = None


class Choice(Struct, gc=False):
    index: int | None = None
    delta: Delta | None = None
    finish_reason: str | None = None
    text: str | None = None
    error: Any = None


class Chunk(Struct, gc=False):
    choices: list[Choice] | None = None
    usage: Any = None
    x_groq: Any = None
    error: Any = None
    message: Any = None


class ChatReader(Reader):
    event_type = Chunk

    def __init__(self, out: Router, choice: int | None) -> None:
        super().__init__(out, choice)
        self.calls = ChatCalls(out)
        self.add_content = out.content  # looked up once, since nearly every event needs it
        self.saw_choice = self.other_finished = False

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
                if delta.reasoning_content:
                    self.out.reasoning(delta.reasoning_content)
                elif delta.reasoning and isinstance(delta.reasoning, str):
                    self.out.reasoning(delta.reasoning)
                elif delta.reasoning_details:
                    self.out.reasoning(reasoning_details_text(delta.reasoning_details))
                if content := delta.content:
                    if type(content) is str:
                        self.add_content(content)
                    else:
                        self.add_reply(message_reply(content))
                if delta.refusal:
                    self.out.refusal(delta.refusal)
                if delta.tool_calls:
                    for fragment in delta.tool_calls:
                        self.calls.read(fragment)
                elif delta.function_call:
                    self.calls.read(CallFragment(index=0, function=delta.function_call))
            if choice.finish_reason or choice.error:
                self._read_finish(choice)

    def run_of(self, event: Chunk) -> RunOf | None:
        if event.choices is None or len(event.choices) != 1 or self.ended:
            return None
        [choice] = event.choices
        delta = choice.delta
        if (
            delta is None
            or self.choice not in (None, choice.index or 0)
            or sum(map(bool, astuple(delta))) != 1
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

    def _read_finish(self, choice: Choice) -> None:
        if is_clean(self.reason):  # gateways add a "stop" of their own after a cut
            self.reason = choice.finish_reason
        if choice.error or choice.finish_reason == "error":
            raise ProviderError.from_body({"error": choice.error or "the generation failed"})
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
