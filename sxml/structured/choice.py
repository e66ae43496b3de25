"""Which part of a finished message is the answer: a tool call, or the JSON in its content."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from sxml.errors import ParseError
from sxml.json.references import resolve
from sxml.json.repair import is_same_value, read_answer, read_json
from sxml.messages import Message
from sxml.messages.call_text import ARGUMENT_KEYS
from sxml.messages.tools import Tools, tool_name
from sxml.structured.validation.checker import to_json
from sxml.structured.validation.shapes import pydantic_core

_NAME_KEYS = ("name", "tool", "tool_name", "function")
# Markup that names a tool right before its arguments, in a reply that was read without its dialect.
_CALL_HEAD = (
    r"(?:\[TOOL_CALLS\]|<function=|functions\.|<｜tool▁sep｜>)([\w.-]++)[^{}\n]{0,60}+\s*+(?:```json\s*+)?\Z"
)


class AnswerChooser:
    def __init__(self, adapter: Any, tools: Tools) -> None:
        self._adapter = adapter
        self._tools = tools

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
            # Beside a call to another tool, JSON in a sentence only says what the answer will look like.
            has_calls = bool(message.tool_calls or message.invalid_calls)
            return self._read_content(message, in_sentence=not has_calls), message.answer
        answers = [(_arguments(call), call.raw) for call in calls]
        if not self.is_named(calls[0].name):  # then it may be another tool that takes the same fields
            with suppress(ParseError):
                answers.append((self._read_content(message), message.answer))
        if not _are_same(answers):
            answers = [answer for answer in answers if self._admits(answer[0])] or answers[:1]
            if not _are_same(answers):
                raise ParseError("the reply has two different answers, and only one can count", "ambiguous")
        return answers[0]

    def _read_content(self, message: Message, in_sentence: bool = True) -> Any:
        text = message.answer

        def calls_other_tool(value: Any, start: int) -> bool:
            if call := self._as_call(value):
                return not self._is_answer_tool(call[0])
            head = re.search(_CALL_HEAD, text[max(start - 200, 0) : start]) if start else None
            return head is not None and not self._is_answer_tool(head[1])

        try:
            value = read_answer(text, self._admits, calls_other_tool, in_sentence)
        except ParseError as error:
            calls: list[Any] = [*message.tool_calls, *message.invalid_calls]
            if error.kind != "no_json" or not calls:
                raise
            raise ParseError(f"the reply calls {calls[0].name!r}, and holds no answer", "no_json") from None
        if not (call := self._as_call(value)):
            return value
        return read_json(call[1])[0] if isinstance(call[1], str) else call[1]

    def _admits(self, value: Any) -> bool:
        try:
            self._adapter.validate_json(to_json(value))
        except pydantic_core().ValidationError:
            return False
        return True

    def _as_call(self, value: Any) -> tuple[str, Any] | None:
        """The tool's name and its arguments, if the value is a call that was written as text."""
        if type(value) is not dict or len(value) > 4:
            return None
        if type(value.get("function")) is dict and value.keys() <= {"function", "type", "id", "index"}:
            call = self._as_call(value["function"])
            return call if call and "function" not in self._fields else None
        name = next((key for key in _NAME_KEYS if type(value.get(key)) is str), None)
        arguments = next((key for key in ARGUMENT_KEYS if _is_object(value.get(key))), None)
        if not name or not arguments or not value.keys() <= {name, arguments, "type", "id"}:
            return None
        return (value[name], value[arguments]) if self._fields and arguments not in self._fields else None

    def _is_answer_tool(self, name: str) -> bool:
        """Whether a tool is named after the model, or else declared with no other fields than the model."""
        if self.is_named(name):
            return True
        schema = self._tools.schema(name)
        if schema is None or any(map(self.is_named, self._tools.names())):
            return False
        return set(schema.get("properties") or self._fields) == self._fields

    def _has_fields(self, call: Any) -> bool:
        if (instance := getattr(call, "object", None)) is not None:  # it is declared as another model
            return not self._fields or type(instance).__name__ in self._names
        if self._fields and call.name in self._tools and not self._is_answer_tool(call.name):
            return False
        arguments = call.arguments if hasattr(call, "arguments") else call.partial
        return not self._fields or not isinstance(arguments, dict) or self._fits_fields(arguments)

    def _fits_fields(self, arguments: dict[str, Any]) -> bool:
        required = {name for schema in self._objects for name in schema.get("required", ())}
        return bool(arguments) and (arguments.keys() <= self._fields or set() < required <= arguments.keys())

    @cached_property
    def _objects(self) -> list[Any]:
        """The schema of the model, or of each model in a union."""
        try:
            root = self._adapter.json_schema()
        except (TypeError, ValueError, RuntimeError):  # a type that only Python can express
            return []
        members = root.get("anyOf") or root.get("oneOf") or [root]
        return [resolve(schema.get("$ref"), root) or schema for schema in members]

    @cached_property
    def _names(self) -> set[str]:
        titles = {schema["title"] for schema in self._objects if "title" in schema}
        return titles | set(map(tool_name, titles))

    @cached_property
    def _fields(self) -> set[str]:
        return {name for schema in self._objects for name in schema.get("properties", ())}


def _is_object(value: Any) -> bool:
    """Whether it is a JSON object, or the text of one."""
    return type(value) is dict or (type(value) is str and value.startswith("{") and value.endswith("}"))


def _arguments(call: Any) -> Any:
    if getattr(call, "kind", None) in ("rejected", "malformed"):
        raise ParseError(call.reason, call.kind)
    value = read_json(call.raw)[0]
    # Arguments that were null, or encoded twice.
    return value if isinstance(value, dict) else getattr(call, "arguments", value)


def _are_same(answers: list[tuple[Any, str]]) -> bool:
    return all(is_same_value(answers[0][0], value) for value, _ in answers[1:])
