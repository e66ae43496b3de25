"""One small reader for each wire format, and the test that tells which one a stream speaks."""

from __future__ import annotations

from sxml.messages.providers.anthropic import AnthropicReader
from sxml.messages.providers.chat import ChatReader
from sxml.messages.providers.envelopes import replies
from sxml.messages.providers.gemini import GeminiReader
from sxml.messages.providers.ollama import OllamaReader
from sxml.messages.providers.openai_responses import ResponsesReader
from sxml.messages.providers.reader import Reader, WholeReader
from sxml.messages.spellings import Record
from sxml.messages.spellings.reply import as_record

# All that a web framework or a proxy puts in an error, which has no `error` key.
BARE_ERROR_KEYS = frozenset(
    {"code", "detail", "message", "request_id", "status", "statusCode", "title", "type"}
)


def is_error_body(record: Record) -> bool:
    """Whether a response that starts with `record` is only an error."""
    if record.get("error") or "error" in (record.get("type"), record.get("object")):
        return True
    has_text = record.get("detail") or isinstance(record.get("message"), str)
    return bool(has_text) and record.keys() <= BARE_ERROR_KEYS and record.get("type") != "ping"


def _has_news(delta: object) -> bool:
    return any(value for key, value in as_record(delta).items() if key != "role")


def reader_for(record: Record) -> type[Reader] | None:
    """The reader for a stream that starts with `record`; None if it does not tell, as a keep-alive won't."""
    kind, choices = record.get("type"), record.get("choices")
    if isinstance(choices, list) and choices and isinstance(first := choices[0], dict):
        # Perplexity puts an empty delta beside a whole message.
        has_delta = first.get("delta") is not None and not first.get("finish_reason")
        is_chunk = has_delta or not first.get("message") or _has_news(first.get("delta"))
        return ChatReader if is_chunk else WholeReader
    if isinstance(kind, str) and kind.startswith("response."):
        return ResponsesReader
    if isinstance(kind, str) and kind.startswith(("message_", "content_block_")):
        return AnthropicReader
    if any(record.get(key) for key in ("candidates", "promptFeedback", "prompt_feedback")):
        return GeminiReader
    if isinstance(record.get("done"), bool):
        return OllamaReader
    if replies(record) or record.get("role") in ("assistant", "model"):
        return WholeReader
    return None
