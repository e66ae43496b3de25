"""Which part of a finished message is the answer: a tool call, or the JSON in its content."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sxml.errors import ParseError
from sxml.json.repair import is_same_value, read_answer, read_json
from sxml.messages.tools import tool_name
from sxml.structured.checker import to_json
from sxml.structured.extra import require

if TYPE_CHECKING:
    from sxml.messages import Message

_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args")


class AnswerChooser:
    def __init__(self, adapter: Any) -> None:
        self._adapter = adapter

    def calls(self, message: Message) -> list[Any]:
        """The calls named after the model, or else those with its fields: a forced tool has any name."""
        calls: list[Any] = sorted([*message.tool_calls, *message.invalid_calls], key=lambda call: call.index)
        named = [call for call in calls if self.is_named(call.name)]
        return named or [call for call in calls if self._has_fields(call)]

    def is_named(self, name: str) -> bool:
        return name.rpartition(".")[2] in self._names

    def choose(self, message: Message) -> tuple[Any, str]:
        """The value, and the text that it was read from."""
        if not (calls := self.calls(message)):
            return self._read_content(message), message.answer
        answers = [(_arguments(call), call.raw) for call in calls]
        if not self.is_named(calls[0].name):  # then it may be another tool that takes the same fields
            with suppress(ParseError):
                answers.append((self._read_content(message), message.answer))
        if not _are_same(answers):
            answers = [answer for answer in answers if self._admits(answer[0])] or answers[:1]
            if not _are_same(answers):
                raise ParseError("the reply has two different answers, and only one can count", "ambiguous")
        return answers[0]

    def _read_content(self, message: Message) -> Any:
        try:
            value = read_answer(message.answer, self._admits, self._calls_other_tool)
        except ParseError as error:
            calls: list[Any] = [*message.tool_calls, *message.invalid_calls]
            if error.kind != "no_json" or not calls:
                raise
            raise ParseError(f"the reply calls {calls[0].name!r}, and holds no answer", "no_json") from None
        key = self._arguments_key(value)
        return value if key is None else value[key]

    def _admits(self, value: Any) -> bool:
        try:
            self._adapter.validate_json(to_json(value))
        except require("pydantic_core").ValidationError:
            return False
        return True

    def _arguments_key(self, value: Any) -> str | None:
        """Where the arguments are, if the value is a call that was written as text."""
        if type(value) is dict and type(value.get("name")) is str:
            for key in _ARGUMENT_KEYS:
                if type(value.get(key)) is dict and self._fields and key not in self._fields:
                    return key if value.keys() <= {"name", key, "type", "id"} else None
        return None

    def _calls_other_tool(self, value: Any) -> bool:
        key = self._arguments_key(value)
        return key is not None and not self.is_named(value["name"]) and not self._fits_fields(value[key])

    def _has_fields(self, call: Any) -> bool:
        if (instance := getattr(call, "object", None)) is not None:  # it is declared as another model
            return not self._fields or type(instance).__name__ in self._names
        arguments = call.arguments if hasattr(call, "arguments") else call.partial
        return not self._fields or not isinstance(arguments, dict) or self._fits_fields(arguments)

    def _fits_fields(self, arguments: dict[str, Any]) -> bool:
        required = {name for schema in self._objects for name in schema.get("required", ())}
        return bool(arguments) and (arguments.keys() <= self._fields or set() < required <= arguments.keys())

    @cached_property
    def _objects(self) -> list[dict[str, Any]]:
        """The schema of the model, or of each model in a union."""
        try:
            root = self._adapter.json_schema()
        except (TypeError, ValueError, RuntimeError):  # a type that only Python can express
            return []
        return [
            root.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], schema)
            for schema in root.get("anyOf") or root.get("oneOf") or [root]
        ]

    @cached_property
    def _names(self) -> set[str]:
        titles = {schema["title"] for schema in self._objects if "title" in schema}
        return titles | set(map(tool_name, titles))

    @cached_property
    def _fields(self) -> set[str]:
        return {name for schema in self._objects for name in schema.get("properties", ())}


def _arguments(call: Any) -> Any:
    if getattr(call, "kind", None) in ("rejected", "malformed"):
        raise ParseError(call.reason, call.kind)
    value = read_json(call.raw)[0]
    # Arguments that were null, or encoded twice.
    return value if isinstance(value, dict) else getattr(call, "arguments", value)


def _are_same(answers: list[tuple[Any, str]]) -> bool:
    return all(is_same_value(answers[0][0], value) for value, _ in answers[1:])
