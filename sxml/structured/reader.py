"""From the deltas of a message to partials, and from the whole message to the object. It does no I/O."""

from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sxml.errors import IncompleteError, ParseError, SxmlError
from sxml.structured.answer import Answer, parse_answer
from sxml.structured.checker import errors_of, to_json
from sxml.structured.extra import require
from sxml.structured.partial import Partial
from sxml.structured.shapes import shape_of

if TYPE_CHECKING:
    from sxml.messages import Message, MessageDelta

T = TypeVar("T")


class ObjectReader(Generic[T]):
    def __init__(self, adapter: Any, throttle: float | None, is_live: bool = True) -> None:
        """Unless `is_live`, there are no partials before the last."""
        if throttle is not None and not throttle >= 0:
            raise ValueError(f"throttle is a number of seconds, not {throttle!r}")
        self._adapter = adapter
        self._throttle = throttle
        self._shape = shape_of(adapter) if is_live else None
        self._answer = Answer(self._shape)
        self._in_call = False
        self._due = float("-inf")

    def read(self, delta: MessageDelta) -> Partial[T] | None:
        """The next partial, if this delta changed something and one is due."""
        if delta.index == 0:
            if not self._in_call:
                self._in_call, self._answer = True, Answer(self._shape)
            if delta.kind == "tool_arguments":
                self._answer.write(delta.text, has_markup=False)
        elif delta.kind == "content" and not self._in_call:
            self._answer.write(delta.text)
        if not self._answer.changed:
            return None
        if not self._throttle:
            return self.flush()
        if (now := monotonic()) < self._due or (partial := self.flush()) is None:
            return None
        self._due = now + self._throttle
        return partial

    def flush(self) -> Partial[T] | None:
        """What has changed since the last partial, whether one is due or not."""
        answer = self._answer
        if answer.checker is None or not answer.changed:
            return None
        answer.changed, history = False, answer.history
        return Partial(None, answer.checker.errors, False, None, history, len(history.pieces))

    def answer(self, message: Message | None) -> str:
        """What should be the JSON: the first call's arguments, or the content after any reasoning."""
        call = _first_call(message)
        return self._answer.text if call is None else call.raw

    def raw(self, message: Message | None) -> str:
        """The first call's arguments, or else all of the content."""
        if message is None or self._in_call or _first_call(message):
            return self.answer(message)
        return message.content

    def end(self, message: Message) -> tuple[Partial[T], Exception | None]:
        """The last partial, and why it has no object if it has none."""
        if not self._in_call and any(error.kind == "restated" for error in message.errors):
            self._answer = Answer(self._shape)
            self._answer.write(message.content)
        text = self.answer(message)
        try:
            self._require_whole(message)
            value = parse_answer(text)
        except SxmlError as error:
            return self._unfinished(error), error
        if not isinstance(value, dict):  # arguments that were null, or encoded twice
            value = getattr(_first_call(message), "arguments", value)
        try:
            return Partial(value, (), True, self._validate(text, value)), None
        except require("pydantic_core").ValidationError as error:
            return Partial(value, errors_of(error), True), error

    def _require_whole(self, message: Message) -> None:
        if message.refusal or message.finish_reason == "content_filter":
            raise SxmlError(
                f"the model refused: {message.refusal or message.native_finish_reason}", "refusal"
            )
        if misread := [error for error in message.errors if error.kind == "unknown_format"]:
            raise misread[0]
        # Plain text has no end marker and is judged by its brackets, of which reasoning may leave one open.
        is_plain = not message.errors and message.finish_reason is None and message.raw == message.content
        if not message.complete and not (is_plain and self._answer.had_thought):
            reason = message.native_finish_reason
            raise IncompleteError(f"the reply was cut off{f' ({reason})' if reason else ''}", "cut")
        if getattr(call := _first_call(message), "kind", None) == "rejected":
            raise ParseError(call.reason, "rejected")

    def _validate(self, text: str, value: Any) -> Any:
        """From the text itself where that is plain JSON, so that the result is exactly Pydantic's."""
        source = text if _is_plain_json(text) else to_json(value)
        if (checker := self._answer.checker) is None:
            return self._adapter.validate_json(source)
        return checker.validate_whole(self._adapter, source)

    def _unfinished(self, error: SxmlError) -> Partial[T]:
        checker, history = self._answer.checker, self._answer.history
        kind = "cut" if isinstance(error, IncompleteError) and error.kind != "no_json" else error.kind
        fault = {"type": kind, "loc": (), "msg": str(error), "input": self._answer.text}
        errors = [*(checker.errors if checker else ()), fault]
        return Partial(None, errors, False, None, history, len(history.pieces))


def _is_plain_json(text: str) -> bool:
    try:
        return isinstance(require("pydantic_core").from_json(text), dict | list)
    except (ValueError, TypeError):  # the latter for a lone surrogate
        return False


def _first_call(message: Message | None) -> Any:
    calls: list[Any] = [] if message is None else [*message.tool_calls, *message.invalid_calls]
    return min(calls, key=lambda call: call.index, default=None)
