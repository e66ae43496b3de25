"""Read each text as a message in a model's dialect: content, reasoning and tool calls."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from sxml.batch._texts import Text
from sxml.batch.calls import Row, native_calls
from sxml.batch.fields import Field, as_fields
from sxml.batch.problems import BatchError
from sxml.batch.records import decode_leniently
from sxml.errors import ParseError, SxmlError
from sxml.messages.dialects import dialect_for, parse_message
from sxml.messages.message import InvalidCall, Message, ToolCall

# Where logs keep the tools of a request.
_TOOL_FIELDS = (
    *("tools", "functions", "request.tools", "request.body.tools", "body.tools", "response.tools"),
    *("model_parameters.tools", "responses_create_params.tools"),
)


class MessageReader:
    def __init__(
        self,
        dialect: Any,
        tools: Sequence[Any] | None,
        tools_field: str | None,
        prompt: str | None,
        prompt_field: str | None,
        thinking: bool | None,
    ) -> None:
        try:
            self.dialect = dialect_for(dialect)
            parse_message("", self.dialect, tools=tools)
        except (TypeError, ValueError) as error:
            raise BatchError(str(error)) from None
        self.tools = tools
        self.prompt = prompt
        self.thinking = thinking
        self.tool_fields = [] if tools is not None else as_fields(tools_field or _TOOL_FIELDS)
        self.prompt_fields = as_fields(prompt_field)
        self.named_fields = as_fields(tools_field) + self.prompt_fields

    @property
    def fields(self) -> list[Field]:
        return self.tool_fields + self.prompt_fields

    def read(self, text: Text) -> tuple[Row, list[SxmlError], SxmlError | None]:
        """Return the columns, the errors, and the one that stopped the parse, if one did."""
        message, errors, stopper = self._message(text)
        good = [_named(call, text) | {"arguments": call.arguments} for call in message.tool_calls]
        invalid = [
            _named(call, text) | {"raw": call.raw, "kind": call.kind, "reason": call.reason}
            for call in message.invalid_calls
        ]
        row: Row = {"content": message.content, "reasoning": message.reasoning}
        if text.native:
            native_good, native_invalid = native_calls(text.native)
            good, invalid = good + native_good, invalid + native_invalid
            row["reasoning"] = text.native.reasoning + message.reasoning
            if text.native.refusal:
                row["refusal"] = text.native.refusal
        row["tool_calls"], row["invalid_calls"] = good, invalid
        row["complete"] = message.complete and not stopper and all(call["kind"] != "cut" for call in invalid)
        return row, errors, stopper

    def _message(self, text: Text) -> tuple[Message, list[SxmlError], SxmlError | None]:
        errors: list[SxmlError] = []
        tools = self.tools if self.tools is not None else _first(self.tool_fields, text)
        if isinstance(tools, str):  # as in CSV, and in many data sets
            decoded = decode_leniently(tools.encode(errors="replace"))
            tools = decoded if isinstance(decoded, list) else tools
        prompt = _first(self.prompt_fields, text)
        prompt = prompt if isinstance(prompt, str) else self.prompt
        parse = partial(
            parse_message,
            text.text or "",
            self.dialect,
            prompt=prompt,
            thinking=self.thinking,
            finish_reason=text.finish_reason,
        )
        try:
            try:
                message = parse(tools=tools)
            except (TypeError, ValueError) as error:
                if isinstance(error, SxmlError) or self.tools is not None or tools is None:
                    raise
                errors.append(ParseError(f"the record's tools were not used: {error!s:.200}", "bad_tools"))
                message = parse()
        except SxmlError as error:
            message = error.partial if isinstance(error.partial, Message) else Message()
            return message, [*errors, *message.errors, error], error
        return message, errors + message.errors, None


def _first(fields: list[Field], text: Text) -> Any:
    return next(filter(None, (field.value_for(text.record, text.path or ()) for field in fields)), None)


def _named(call: ToolCall | InvalidCall, text: Text) -> Row:
    """An id that the model did not write is random, and would make each run's rows differ."""
    return {"id": call.id if call.id in (text.text or "") else None, "name": call.name}
