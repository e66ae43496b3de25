"""What a stream adds up to: the message, its calls, and the error that a provider can end it with."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sxml.errors import ParseError, SxmlError
from sxml.messages.usage import Usage as Usage

if TYPE_CHECKING:
    from sxml.messages._assembler import PartialCall


@dataclass(slots=True)
class ToolCall:
    """A finished call that is safe to dispatch. `raw` is its arguments as they arrived."""

    id: str
    name: str
    arguments: dict[str, Any]
    raw: str = ""
    repaired: bool = False
    index: int = 0
    object: Any = None  # the instance, if the tool is a Pydantic model
    extra: dict[str, Any] | None = field(default=None, repr=False)  # provider data that goes back with it
    namespace: str | None = field(default=None, repr=False)  # `name` is then "namespace.tool"

    def to_openai(self) -> dict[str, Any]:
        as_written = self.raw and not self.repaired
        arguments = self.raw if as_written else json.dumps(self.arguments, ensure_ascii=False)
        function = {"name": self.name, "arguments": arguments}
        return {"id": self.id, "type": "function", "function": function, **(self.extra or {})}


@dataclass(slots=True)
class InvalidCall:
    """A call that must not run. `reason` is a sentence that can go back to the model.

    `kind` is "cut", "invalid_json", "malformed" (markup), "no_name", "validation" or "rejected" (by the
    provider).
    """

    id: str
    name: str
    raw: str
    kind: str
    reason: str
    index: int = 0
    partial: Any = None  # the arguments, as far as they could be read


@dataclass(slots=True)
class Stats:
    time_to_first_delta: float | None = None  # seconds since the stream or parser was made
    chunks: int = 0
    repairs: int = 0


class _Text:
    """A str field that is copied out of the stream's buffer on first read, so a snapshot costs O(1)."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, message: Message | None, owner: type | None = None) -> str:
        if message is None:
            return ""
        text = vars(message)[self.name] = str(vars(message)[self.name])
        return text

    def __set__(self, message: Message, text: object) -> None:
        vars(message)[self.name] = text


@dataclass
class Message:
    """One turn of the model, as far as it has arrived. Later input does not change it.

    `finish_reason` is in OpenAI's words where it has one ("stop", "tool_calls", "length", "content_filter");
    `native_finish_reason` is the provider's. `complete` is true only after a clean end with nothing cut.
    """

    content: _Text = _Text()
    reasoning: _Text = _Text()
    raw: _Text = _Text()
    refusal: str | None = None
    tool_calls: list[ToolCall] = field(default_factory=list)
    invalid_calls: list[InvalidCall] = field(default_factory=list)
    partial_calls: list[PartialCall] = field(default_factory=list)  # still arriving, and live
    finish_reason: str | None = None
    native_finish_reason: str | None = None
    complete: bool = False
    usage: Usage | None = None
    id: str | None = None
    model: str | None = None
    errors: list[ParseError] = field(default_factory=list, compare=False)
    stats: Stats = field(default_factory=Stats, compare=False)
    reasoning_blocks: list[dict[str, Any]] = field(default_factory=list, repr=False)  # signed, to send back
    # Set only by the providers that they concern.
    _answer = None  # type: object
    _blocks_key = None  # type: str | None

    @property
    def answer(self) -> str:
        """The content, without what the provider marks as commentary on the way to the answer."""
        return self.content if self._answer is None else str(self._answer)

    def signed_reasoning(self) -> dict[str, Any]:
        """`reasoning_blocks`, in the field of a chat message in which OpenRouter or LiteLLM sent them."""
        return {self._blocks_key: self.reasoning_blocks} if self._blocks_key and self.reasoning_blocks else {}

    def to_openai(self, *, reasoning_key: str | None = None) -> dict[str, Any]:
        """The assistant turn to append to `messages`. It holds only the good calls.

        Servers differ on whether they need reasoning back or refuse it: `reasoning_key` names its field.
        """
        turn: dict[str, Any] = {"role": "assistant", "content": self.content}
        if self.tool_calls:
            turn["content"] = self.content or None
            turn["tool_calls"] = [call.to_openai() for call in self.tool_calls]
        if self.refusal:
            turn["refusal"] = self.refusal
        if reasoning_key and self.reasoning:
            turn[reasoning_key] = self.reasoning
        return turn | self.signed_reasoning()

    def to_ollama(self) -> dict[str, Any]:
        """The same turn for Ollama's own API, which takes arguments as a dict and not as JSON text."""
        calls = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            for call in self.tool_calls
        ]
        return {"role": "assistant", "content": self.content, "thinking": self.reasoning, "tool_calls": calls}


class ProviderError(SxmlError):
    """The provider reported a failure. `message` (also `partial`) is the `Message` up to there.

    `kind` is the provider's name for it, such as "overloaded_error"; `code` is its code, `status` the HTTP
    status if one is known, and `body` the error as it was sent. `retry_after` is the seconds that the
    provider asks to wait, if it says.
    """

    def __init__(
        self,
        text: str,
        kind: str = "provider_error",
        *,
        code: str | int | None = None,
        status: int | None = None,
        body: Any = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(text, kind, partial=Message())
        self.code = code
        self.status = status
        self.body = body
        self.retry_after = retry_after

    @property
    def message(self) -> Message:
        message: Message = self.partial
        return message

    @classmethod
    def from_body(cls, body: Any, status: int | None = None, headers: Any = None) -> ProviderError:
        """Read any provider's error: an object, perhaps under `error` or in a list, or a bare text."""
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict) and error.get("error"):
            error = error["error"]
        fields = error if isinstance(error, dict) else {"message": error}
        code = fields.get("code")
        if status is None and str(code).isdecimal() and len(str(code)) == 3:
            status = int(str(code))
        names = (fields.get("type"), fields.get("status"), code)
        kind = next((name for name in names if name and isinstance(name, str) and name != "error"), None)
        label = ", ".join(str(part) for part in (status and f"HTTP {status}", kind) if part)
        detail = str(fields.get("message") or fields.get("detail") or error or "no details")[:2000]
        text = f"the provider reported an error{f' ({label})' if label else ''}: {detail}"
        wait = _wait_in_headers(headers) if headers else None
        wait = _wait_in_details(fields.get("details")) if wait is None else wait
        return cls(text, kind or "provider_error", code=code, status=status, body=body, retry_after=wait)


def _wait_in_headers(headers: Any) -> float | None:
    """`Retry-After` is seconds or a date. OpenAI and Azure also send milliseconds."""
    values = {str(name).lower(): value for name, value in headers.items()}
    if (milliseconds := _duration(values.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if (value := values.get("retry-after")) is None or (seconds := _duration(value)) is not None:
        return None if value is None else seconds
    from email.utils import mktime_tz, parsedate_tz

    try:
        date = parsedate_tz(str(value))
        return None if date is None else max(mktime_tz(date) - time.time(), 0.0)
    except (ValueError, OverflowError):
        return None


def _wait_in_details(details: object) -> float | None:
    """Google's `RetryInfo`, whose delay is written as "37s"."""
    for detail in details if isinstance(details, list) else ():
        if isinstance(detail, dict) and isinstance(delay := detail.get("retryDelay"), str):
            return _duration(delay.removesuffix("s"))
    return None


def _duration(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number < float("inf") else None
