"""Turn a message's deltas into partials, and the finished message into the object. There is no I/O here."""

from time import monotonic
from typing import Any, Generic, TypeVar

from sxml.errors import IncompleteError, SxmlError
from sxml.messages import Message, MessageDelta
from sxml.messages.tools import Tools
from sxml.structured.choice import AnswerChooser
from sxml.structured.live_answer import LiveAnswer
from sxml.structured.partial import Partial
from sxml.structured.validation.checker import errors_of, to_json
from sxml.structured.validation.shapes import LONG_TEXT, pydantic_core, shape_of

T = TypeVar("T")

MAX_SIZE = 3_145_728  # less than a message's, since the value is held several times over


class ObjectReader(Generic[T]):
    def __init__(self, adapter: Any, tools: Any, throttle: float | None, is_live: bool = True) -> None:
        """Unless `is_live`, there are no partials before the last."""
        if throttle is not None and not throttle >= 0:
            raise ValueError(f"throttle is a number of seconds, not {throttle!r}")
        self._adapter = adapter
        self._throttle = throttle
        self._shape = shape_of(adapter) if is_live else None
        self._answer = LiveAnswer(self._shape)
        self._chooser = AnswerChooser(adapter, Tools(tools))
        self._call: int | None = None  # the index of the call that the partials follow
        self._is_named = False
        self._due = float("-inf")

    def read(self, delta: MessageDelta) -> Partial[T] | None:
        """The next partial, if this delta changed something and one is due."""
        if delta.index is None:
            if delta.kind == "content" and self._call is None and not delta.is_commentary:
                self._answer.write(delta.text)
        else:
            if delta.index != self._call:
                self._follow(delta)
            if delta.index == self._call and delta.kind == "tool_arguments":
                self._answer.write(delta.text, has_markup=False)
        if not self._answer.changed:
            return None
        if not self._throttle:
            return self.flush()
        if (now := monotonic()) < self._due or (partial := self.flush()) is None:
            return None
        self._due = now + self._throttle
        return partial

    def _follow(self, delta: MessageDelta) -> None:
        """Partials follow the first call, until one comes that is named after the model."""
        is_named = delta.kind == "tool_name" and self._chooser.is_named(delta.text)
        if self._call is None or (is_named and not self._is_named):
            self._call, self._is_named, self._answer = delta.index, is_named, LiveAnswer(self._shape)

    def flush(self) -> Partial[T] | None:
        """The next partial if anything has changed, whatever the throttle says."""
        answer = self._answer
        if answer.checker is None or not answer.changed:
            return None
        answer.changed, history = False, answer.history
        return Partial(None, answer.checker.errors, False, None, history, len(history.pieces))

    def answer(self, message: Message | None) -> str:
        """The text to quote in a correction: the call's arguments, or the content after any reasoning."""
        if message is None:
            return self._answer.text
        if calls := self._chooser.calls(message):
            return str(calls[0].raw)
        return self._answer.text if self._call is None else message.answer

    def raw(self, message: Message | None) -> str:
        """The arguments of the answer's call, or else all of the content."""
        if message is None or self._chooser.calls(message):
            return self.answer(message)
        return message.answer if self._call is not None and message.partial_calls else message.content

    def end(self, message: Message) -> tuple[Partial[T], Exception | None]:
        """The last partial, and why it has no object if it has none."""
        if self._call is None and any(error.kind == "restated" for error in message.errors):
            self._answer = LiveAnswer(self._shape)
            self._answer.write(message.answer)
        try:
            _require_whole(message)
            value, text = self._chooser.choose(message)
        except SxmlError as error:
            return self._unfinished(error), error
        try:
            return Partial(value, (), True, self._validate(text, value)), None
        except pydantic_core().ValidationError as error:
            return Partial(value, errors_of(error), True), error

    def _validate(self, text: str, value: Any) -> Any:
        """Validate the model's own text if it needed no repair, so that the result is exactly Pydantic's."""
        source = text if _is_plain_json(text, value) else to_json(value)
        if len(source) > LONG_TEXT and (validator := shape_of(self._adapter).sparing_validator(source)):
            return validator.validate_json(source)
        if (checker := self._answer.checker) is None:
            return self._adapter.validate_json(source)
        return checker.validate_whole(self._adapter, source)

    def _unfinished(self, error: SxmlError) -> Partial[T]:
        checker, history = self._answer.checker, self._answer.history
        kind = "cut" if isinstance(error, IncompleteError) and error.kind != "no_json" else error.kind
        fault = {"type": kind, "loc": (), "msg": str(error), "input": self._answer.text}
        errors = [*(checker.errors if checker else ()), fault]
        return Partial(None, errors, False, None, history, len(history.pieces))


def _require_whole(message: Message) -> None:
    if message.refusal or message.finish_reason == "content_filter":
        raise SxmlError(f"the model refused: {message.refusal or message.native_finish_reason}", "refusal")
    if misread := [error for error in message.errors if error.kind == "unknown_format"]:
        raise misread[0]
    if not message.complete:
        reason = message.native_finish_reason
        raise IncompleteError(f"the reply was cut off{f' ({reason})' if reason else ''}", "cut")


def _is_plain_json(text: str, value: Any) -> bool:
    try:
        return isinstance(value, dict | list) and pydantic_core().from_json(text) == value
    except (ValueError, TypeError):  # the latter for a lone surrogate
        return False
