"""Write a stream out again in the Chat Completions format, for a gateway to serve."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from time import monotonic, time
from typing import TYPE_CHECKING, Any

import msgspec

from sxml.base.finish_reasons import tells_of_a_call
from sxml.messages.encoders.call_relay import CallRelay
from sxml.messages.encoders.views import LATE_CLOSER, Repeats, View
from sxml.messages.message import Message
from sxml.messages.provider_error import ProviderError

if TYPE_CHECKING:
    from sxml.messages._assembler import Assembler, MessageDelta
    from sxml.messages.sources.stream import MessageStream

Chunk = dict[str, Any]

_COMMENT = b": keep-alive\n\n"
_COMMENT_AFTER = 1.0  # seconds of silence
_EMPTY_CHUNK_AFTER = 5.0  # some clients, such as LangChain's, time the gap between chunks and skip comments
_KNOWN_REASONS = (None, "stop", "tool_calls", "length", "content_filter")
_LOSSES = {  # kinds of error that leave a reply less than whole, though nothing cut it
    "unknown_part": "the upstream sent a part that cannot be passed on",
    "missing_call": "the upstream announced a tool call, and sent none",
}


class ChunkWriter:
    """Deltas in, chunks out, with no I/O."""

    def __init__(self, assembler: Assembler, model: str | None, hold_calls: bool) -> None:
        self.calls = CallRelay(assembler.tools, hold_calls)
        self._assembler = assembler
        self._model = model
        self._repeats = Repeats(lambda: assembler.message)
        self._head: Chunk = {}
        self._last_written = monotonic()

    @property
    def silence(self) -> float:
        """The seconds since the last chunk."""
        return monotonic() - self._last_written

    def convert(self, delta: MessageDelta) -> Sequence[Chunk]:
        is_repeat = self._repeats.is_repeat(delta)
        if delta.kind == "content":
            return (self._chunk({"content": delta.text}),)
        if delta.kind == "reasoning":
            return (
                self._chunk({"content": LATE_CLOSER} if is_repeat else {"reasoning_content": delta.text}),
            )
        fragment = self.calls.read(delta)
        return () if fragment is None else (self._chunk({"tool_calls": [fragment]}),)

    def keep_alive(self) -> Sequence[Chunk]:
        return (self._chunk({}),) if self.silence >= _EMPTY_CHUNK_AFTER else ()

    def conclude(self) -> Sequence[Chunk]:
        message = self._assembler.message
        if error := self._error(message):
            return (self._chunk({}, "error") | {"error": error},)
        deltas: list[Chunk] = [
            {"content": "\n\n" * bool(message.content or place) + line}
            for place, line in enumerate(self.calls.invalid_as_prose(message))
        ]
        deltas += [{"tool_calls": [fragment]} for fragment in self.calls.release(message)]
        if message.refusal:
            deltas.append({"refusal": message.refusal})
        if signed := message.signed_reasoning():
            deltas.append(signed)
        chunks = [*map(self._chunk, deltas), self._chunk({}, _finish_reason(message))]
        if message.usage:
            chunks[-1]["usage"] = message.usage.to_openai()
        return chunks

    def _error(self, message: Message) -> dict[str, Any] | None:
        """An ending that no finish reason would tell truly."""
        if fault := self.calls.fault(message):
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
        self._last_written = monotonic()
        model = self._model or self._assembler.model or "unknown"
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return {**self._head, "model": model, "choices": [choice]}


class OpenAIChunks(View[Chunk]):
    _keeps_alive = True

    def __init__(self, stream: MessageStream, writer: ChunkWriter) -> None:
        super().__init__(stream)
        self._writer = writer

    def _convert(self, delta: MessageDelta) -> Sequence[Chunk]:
        return self._writer.convert(delta)

    def _keep_alive(self) -> Sequence[Chunk]:
        return self._writer.keep_alive()

    def _conclude(self, error: Exception | None) -> Sequence[Chunk]:
        super()._conclude(error)
        return self._writer.conclude()


class OpenAISse(View[bytes]):
    _keeps_alive = True

    def __init__(self, stream: MessageStream, writer: ChunkWriter) -> None:
        super().__init__(stream)
        self._writer = writer

    def _convert(self, delta: MessageDelta) -> Sequence[bytes]:
        return [_event(chunk) for chunk in self._writer.convert(delta)]

    def _keep_alive(self) -> Sequence[bytes]:
        writer = self._writer
        if writer.calls.has_calls or writer.silence >= _COMMENT_AFTER:
            return [_COMMENT, *map(_event, writer.keep_alive())]
        return ()

    def _conclude(self, error: Exception | None) -> Sequence[bytes]:
        if error is not None:
            # The text of an error can name keys and hosts, so it stays in `stream.message.errors`.
            kind = error.kind if isinstance(error, ProviderError) else "upstream_error"
            return (_event({"error": _error_body(kind, "the upstream stream failed")}),)
        chunks = self._writer.conclude()
        if "error" in chunks[-1]:  # alone, so that no client reads it as a chunk
            return (_event({"error": chunks[-1]["error"]}),)
        return [*map(_event, chunks), b"data: [DONE]\n\n"]


def _ends_in_a_failed_call(message: Message) -> bool:
    """Such as Gemini's MALFORMED_FUNCTION_CALL. The client hears of it as of any other invalid call."""
    reason = message.finish_reason
    return bool(message.invalid_calls) and reason not in _KNOWN_REASONS and tells_of_a_call(reason)


def _finish_reason(message: Message) -> str:
    if not message.complete and not _ends_in_a_failed_call(message):
        return "content_filter" if message.finish_reason == "content_filter" else "length"
    return "tool_calls" if message.tool_calls else "stop"


def _error_body(kind: str, text: str) -> dict[str, Any]:
    return {"message": text, "type": kind, "code": None}


def _event(chunk: Chunk) -> bytes:
    try:
        return b"data: %b\n\n" % msgspec.json.encode(chunk)
    except UnicodeEncodeError:  # a lone surrogate can only be written as an escape
        return b"data: %b\n\n" % json.dumps(chunk).encode()
