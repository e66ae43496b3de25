"""A reply as columns, once the assembler that streams use has judged its calls."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any

from sxml.errors import SxmlError

if TYPE_CHECKING:
    from sxml.messages.message import Message
    from sxml.messages.spellings import Reply

Row = dict[str, Any]


def judged(reply: Reply, *how: Any) -> tuple[Message, SxmlError | None]:
    """What `message_of` gives, and the error that stopped it, if one did."""
    from sxml.messages import message, whole  # A log without calls need not load them.

    try:
        return whole.message_of(reply, *how), None
    except SxmlError as error:
        return error.partial if isinstance(error.partial, message.Message) else message.Message(), error


def call_columns(message: Message) -> tuple[list[Row], list[Row]]:
    """The values of the columns `tool_calls` and `invalid_calls`."""
    good = [
        {"id": call.id or None, "name": call.name, "arguments": call.arguments} for call in message.tool_calls
    ]
    invalid = [
        {"id": call.id or None, "name": call.name, "raw": call.raw, "kind": call.kind, "reason": call.reason}
        for call in message.invalid_calls
    ]
    return good, invalid


def native_columns(reply: Reply) -> tuple[Row, SxmlError | None]:
    """The `native_` columns, for what the provider sent apart from the text. Empty ones are left out."""
    columns: Row = {"native_reasoning": reply.reasoning, "native_refusal": reply.refusal}
    stopper = None
    if reply.calls:
        without_text = copy(reply)  # The tag parser reads the text, under limits of its own.
        without_text.text = ""
        message, stopper = judged(without_text)
        columns["native_tool_calls"], columns["native_invalid_calls"] = call_columns(message)
    return {name: value for name, value in columns.items() if value}, stopper
