"""Read each text as a message in a model's dialect: content, reasoning and tool calls."""

from collections.abc import Sequence
from typing import Any

from sxml.batch.exceptions import BatchError
from sxml.batch.records._texts import ModelText
from sxml.batch.records.decoding import decoded
from sxml.batch.records.fields import Field, as_fields
from sxml.batch.rows.message_columns import Row, call_columns, judged
from sxml.errors import ParseError, SxmlError
from sxml.messages.dialects import dialect_for, parse_message
from sxml.messages.message import Message
from sxml.messages.spellings import Reply, message_reply
from sxml.messages.tools import Tools

# Where logs keep the tools of a request.
_TOOL_FIELDS = (
    *("tools", "functions", "request.tools", "request.body.tools", "body.tools", "response.tools"),
    *("model_parameters.tools", "responses_create_params.tools"),
)


class DialectColumns:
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
            parse_message("", self.dialect, tools=tools, thinking=thinking)
        except (TypeError, ValueError) as error:
            raise BatchError(str(error)) from None
        self.tools = None if tools is None else Tools(tools)
        self.prompt = prompt
        self.thinking = thinking
        self.tool_fields = [] if tools is not None else as_fields(tools_field or _TOOL_FIELDS)
        self.prompt_fields = as_fields(prompt_field)
        self.named_fields = as_fields(tools_field) + self.prompt_fields

    @property
    def fields(self) -> list[Field]:
        return self.tool_fields + self.prompt_fields

    def read(self, text: ModelText) -> tuple[Row, list[SxmlError], SxmlError | None]:
        """Return the columns, the errors, and the one that stopped the parse, if one did."""
        reply = text.native or message_reply(text.text)
        reply.finish_reason = text.finish_reason
        message, errors, stopper = self._message(reply, text)
        row: Row = {"content": message.content, "reasoning": message.reasoning}
        if message.refusal:
            row["refusal"] = message.refusal
        row["tool_calls"], row["invalid_calls"] = call_columns(message)
        row["complete"] = message.complete and not stopper
        # The text's fault already names the parts that were not understood.
        errors += [error for error in message.errors if error.kind != "unknown_part"]
        return row, [*errors, stopper] if stopper else errors, stopper

    def _message(self, reply: Reply, text: ModelText) -> tuple[Message, list[SxmlError], SxmlError | None]:
        tools = self.tools if self.tools is not None else _first(self.tool_fields, text)
        if isinstance(tools, str) and isinstance(listed := decoded(tools), list):  # as in CSV
            tools = listed
        prompt = _first(self.prompt_fields, text)
        prompt = prompt if isinstance(prompt, str) else self.prompt
        errors: list[SxmlError] = []
        try:
            message, stopper = judged(reply, self.dialect, tools, prompt, self.thinking)
        except (TypeError, ValueError) as error:
            if self.tools is not None or tools is None:
                raise
            errors.append(ParseError(f"the record's tools were not used: {error!s:.200}", "bad_tools"))
            message, stopper = judged(reply, self.dialect, None, prompt, self.thinking)
        return message, errors, stopper


def _first(fields: list[Field], text: ModelText) -> Any:
    record = text.record
    for field in fields:
        is_absent = field.root_keys and isinstance(record, dict) and record.keys().isdisjoint(field.root_keys)
        if not is_absent and (value := field.value_for(record, text.path or ())):
            return value
    return None
