"""Write a stream out again in the Chat Completions format, for a gateway to serve."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from sxml.messages.message import Message, ProviderError
from sxml.messages.views import View

if TYPE_CHECKING:
    from sxml.messages._assembler import MessageDelta
    from sxml.messages.call_relay import CallRelay
    from sxml.messages.stream import MessageStream

Chunk = dict[str, Any]


class ChunkWriter:
    def __init__(self, stream: MessageStream, model: str | None, calls: CallRelay) -> None:
        self._stream = stream
        self._model = model
        self._calls = calls
        self._head: Chunk = {}

    def convert(self, delta: MessageDelta) -> Sequence[Chunk]:
        if delta.kind == "content":
            return (self._chunk({"content": delta.text}),)
        if delta.kind == "reasoning":
            return (self._chunk({"reasoning_content": delta.text}),)
        return [self._chunk({"tool_calls": [fragment]}) for fragment in self._calls.read(delta)]

    def conclude(self) -> Sequence[Chunk]:
        message = self._stream.message
        chunks = [self._chunk({"tool_calls": [fragment]}) for fragment in self._calls.release()]
        if message.refusal:
            chunks.append(self._chunk({"refusal": message.refusal}))
        chunks.append(self._chunk({}, self._finish_reason(message)))
        if message.usage:
            chunks[-1]["usage"] = message.usage.to_openai()
        return chunks

    def _finish_reason(self, message: Message) -> str:
        """Clients run the calls when they see "tool_calls", so it takes every call sent to be good."""
        if not message.complete:
            return "content_filter" if message.finish_reason == "content_filter" else "length"
        return "tool_calls" if message.tool_calls and not self._calls.sent_broken_call else "stop"

    def _chunk(self, delta: Chunk, finish_reason: str | None = None) -> Chunk:
        if not self._head:
            message = self._stream.message
            delta = {"role": "assistant", **delta}
            self._head = {
                "id": message.id or f"chatcmpl-{os.urandom(12).hex()}",
                "object": "chat.completion.chunk",
                "created": int(time.time()),
                "model": self._model or message.model or "unknown",
            }
        return {**self._head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


class OpenAIChunks(View[Chunk]):
    def __init__(self, stream: MessageStream, model: str | None, calls: CallRelay) -> None:
        super().__init__(stream)
        self._writer = ChunkWriter(stream, model, calls)

    def _convert(self, delta: MessageDelta) -> Sequence[Chunk]:
        return self._writer.convert(delta)

    def _conclude(self, error: Exception | None) -> Sequence[Chunk]:
        super()._conclude(error)
        return self._writer.conclude()


class OpenAISse(View[bytes]):
    def __init__(self, stream: MessageStream, model: str | None, calls: CallRelay) -> None:
        super().__init__(stream)
        self._writer = ChunkWriter(stream, model, calls)

    def _convert(self, delta: MessageDelta) -> Sequence[bytes]:
        return [_event(chunk) for chunk in self._writer.convert(delta)]

    def _conclude(self, error: Exception | None) -> Sequence[bytes]:
        if error is None:
            return [*map(_event, self._writer.conclude()), b"data: [DONE]\n\n"]
        # The text of an error can name keys and hosts, so it stays in `stream.message.errors`.
        kind = error.kind if isinstance(error, ProviderError) else "upstream_error"
        return [_event({"error": {"message": "the upstream stream failed", "type": kind, "code": None}})]


def _event(chunk: Chunk) -> bytes:
    try:
        return b"data: %b\n\n" % msgspec.json.encode(chunk)
    except UnicodeEncodeError:  # a lone surrogate can only be written as an escape
        return b"data: %b\n\n" % json.dumps(chunk).encode()
