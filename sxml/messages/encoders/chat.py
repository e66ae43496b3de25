"""Write a reply in OpenAI's Chat Completions format, for a gateway to serve."""

import json
import os
from time import monotonic, time
from typing import Any, TypeVar

from msgspec.json import encode

from sxml.base.finish_reasons import tells_of_a_call
from sxml.messages._assembler import Assembler, MessageDelta
from sxml.messages.encoders.base import LATE_CLOSER, BlockEncoder
from sxml.messages.encoders.call_relay import CallRelay
from sxml.messages.message import Message
from sxml.messages.provider_error import ProviderError

T = TypeVar("T")
Chunk = dict[str, Any]

_COMMENT_AFTER = 1.0  # seconds of silence
_EMPTY_CHUNK_AFTER = 5.0  # some clients, such as LangChain's, time the gap between chunks and skip comments
_TEXT_KEYS = {"content": "content", "reasoning": "reasoning_content"}
_KNOWN_REASONS = (None, "stop", "tool_calls", "length", "content_filter")
_LOSSES = {  # kinds of error that leave a reply less than whole, though nothing cut it
    "unknown_part": "the upstream sent a part that cannot be passed on",
    "missing_call": "the upstream announced a tool call, and sent none",
}


class _ChatEncoder(BlockEncoder[T]):
    """Makes the chunks. A subclass says how they go out."""

    def __init__(self, assembler: Assembler, model: str | None, hold_calls: bool) -> None:
        super().__init__(assembler)
        self._relay = CallRelay(assembler.tools, hold_calls)
        self._assembler = assembler
        self._model = model
        self._head: Chunk = {}
        self._last_sent = monotonic()

    def _send(self, chunk: Chunk) -> None:
        raise NotImplementedError

    def _send_last(self, chunk: Chunk) -> None:
        self._send(chunk)

    def on_text(self, delta: MessageDelta) -> None:
        self._send(self._chunk({_TEXT_KEYS[delta.kind]: delta.text}))

    def on_repeated_text(self, delta: MessageDelta) -> None:
        self._send(self._chunk({"content": delta.text if delta.kind == "content" else LATE_CLOSER}))

    def on_call(self, delta: MessageDelta) -> None:
        if (fragment := self._relay.read(delta)) is not None:
            self._send(self._chunk({"tool_calls": [fragment]}))

    def keep_alive(self) -> None:
        if monotonic() - self._last_sent >= _EMPTY_CHUNK_AFTER:
            self._send(self._chunk({}))

    def end(self, message: Message) -> None:
        if error := self._error(message):
            return self._send_last(self._chunk({}, "error") | {"error": error})
        for place, line in enumerate(self._relay.invalid_as_prose(message)):
            self._send(self._chunk({"content": "\n\n" * bool(message.content or place) + line}))
        for fragment in self._relay.release(message):
            self._send(self._chunk({"tool_calls": [fragment]}))
        if message.refusal:
            self._send(self._chunk({"refusal": message.refusal}))
        if signed := message.signed_reasoning():
            self._send(self._chunk(signed))
        usage = {"usage": message.usage.to_openai()} if message.usage else {}
        return self._send_last(self._chunk({}, _finish_reason(message)) | usage)

    def _error(self, message: Message) -> dict[str, Any] | None:
        """The error to end with, if every finish reason would mislead the client."""
        if fault := self._relay.fault(message):
            return _error_body("invalid_tool_call", f"a tool call in this reply must not run: {fault}")
        if message.finish_reason not in _KNOWN_REASONS and not _ends_in_a_failed_call(message):
            return _error_body("upstream_stopped", f"the upstream stopped early: {message.finish_reason}")
        if not message.complete and message.finish_reason in ("stop", "tool_calls"):
            for error in message.errors:
                if error.kind in _LOSSES:
                    return _error_body(error.kind, _LOSSES[error.kind])
        return None

    def _chunk(self, delta: Chunk, finish_reason: str | None = None) -> Chunk:
        if not self._head:
            delta = {"role": "assistant", **delta}
            self._head = {
                "id": self._assembler.id or f"chatcmpl-{os.urandom(12).hex()}",
                "object": "chat.completion.chunk",
                "created": int(time()),
            }
        self._last_sent = monotonic()
        chunk = self._head.copy()
        chunk["model"] = self._model or self._assembler.model or "unknown"
        chunk["choices"] = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return chunk


class ChatChunkEncoder(_ChatEncoder[Chunk]):
    def _send(self, chunk: Chunk) -> None:
        self.output.append(chunk)

    def on_text(self, delta: MessageDelta) -> None:
        self.output.append(self._chunk({_TEXT_KEYS[delta.kind]: delta.text}))  # saves a call for each token


class ChatSseEncoder(_ChatEncoder[bytes]):
    def _send(self, chunk: Chunk) -> None:
        try:
            self.output.append(b"data: %b\n\n" % encode(chunk))
        except UnicodeEncodeError:  # a lone surrogate can only be written as an escape
            self.output.append(b"data: %b\n\n" % json.dumps(chunk).encode())

    def _send_last(self, chunk: Chunk) -> None:
        if "error" in chunk:  # sent alone, so that no client takes it for a chunk
            self._send({"error": chunk["error"]})
        else:
            self._send(chunk)
            self.output.append(b"data: [DONE]\n\n")

    def keep_alive(self) -> None:
        if self._relay.has_calls or monotonic() - self._last_sent >= _COMMENT_AFTER:
            self.output.append(b": keep-alive\n\n")
            super().keep_alive()

    def fail(self, error: Exception) -> None:
        # The text of an error can name keys and hosts, so it stays in `stream.message.errors`.
        kind = error.kind if isinstance(error, ProviderError) else "upstream_error"
        self._send({"error": _error_body(kind, "the upstream stream failed")})


def _ends_in_a_failed_call(message: Message) -> bool:
    """Whether the finish reason only reports an invalid call, as Gemini's MALFORMED_FUNCTION_CALL does."""
    reason = message.finish_reason
    return bool(message.invalid_calls) and reason not in _KNOWN_REASONS and tells_of_a_call(reason)


def _finish_reason(message: Message) -> str:
    if not message.complete and not _ends_in_a_failed_call(message):
        return "content_filter" if message.finish_reason == "content_filter" else "length"
    return "tool_calls" if message.tool_calls else "stop"


def _error_body(kind: str, text: str) -> dict[str, Any]:
    return {"message": text, "type": kind, "code": None}
