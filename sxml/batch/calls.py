"""The reasoning and tool calls that a provider has already set apart from the text, as columns."""

from __future__ import annotations

from typing import Any

from sxml.batch._jsonl import encode
from sxml.batch.records import strict_decoder
from sxml.errors import IncompleteError, SxmlError
from sxml.finish_reasons import is_cut
from sxml.messages.responses import NativeCall, Reply

Row = dict[str, Any]


def native_columns(reply: Reply) -> Row:
    """Only those that have something in them."""
    good, invalid = native_calls(reply)
    columns = {
        "native_reasoning": reply.reasoning,
        "native_refusal": reply.refusal,
        "native_tool_calls": good,
        "native_invalid_calls": invalid,
    }
    return {name: value for name, value in columns.items() if value}


def native_calls(reply: Reply) -> tuple[list[Row], list[Row]]:
    """The calls that are whole, and the others."""
    good, invalid = [], []
    for call in reply.calls:
        try:
            good.append({"id": call.id, "name": call.name, "arguments": _arguments(call, reply)})
        except SxmlError as error:
            raw = call.arguments if isinstance(call.arguments, str) else encode(call.arguments)
            kind = "cut" if isinstance(error, IncompleteError) else "invalid_json"
            invalid.append({"id": call.id, "name": call.name, "raw": raw, "kind": kind, "reason": str(error)})
    return good, invalid


def _arguments(call: NativeCall, reply: Reply) -> Row:
    value = call.arguments
    is_empty = value is None or value == ""
    if call.cut or (is_empty and call is reply.calls[-1] and is_cut(reply.finish_reason)):
        raise IncompleteError("the call was cut off")
    if isinstance(value, str) and not is_empty:
        try:
            value = strict_decoder(None)(value.encode())
        except (ValueError, RecursionError):
            from sxml.json import parse_json

            value = parse_json(call.arguments)
    if not is_empty and not isinstance(value, dict):
        raise SxmlError("the arguments are not a JSON object")
    return value or {}
