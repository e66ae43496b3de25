"""Add to a streamed call, where the server may repeat its arguments or send more after its end."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from sxml.json.repair import is_same_value
from sxml.messages.call_text import arguments_text

if TYPE_CHECKING:
    from sxml.messages._assembler import PartialCall
    from sxml.messages._router import Router

# A free-text tool's input is given as the arguments {"input": text}.
FREE_TEXT_START, FREE_TEXT_END = '{"input":"', '"}'


def escaped(text: str) -> str:
    """`text` as it stands inside a JSON string."""
    return arguments_text([text])[2:-2]


def is_resent(call: PartialCall, text: str) -> bool:
    """Whether `text` is the call's arguments again, perhaps spaced or escaped in another way."""
    if call.size > 8 * len(text) + 64:  # so that a comparison never costs much more than its text
        return False
    try:
        return call.raw == text or is_same_value(json.loads(call.raw), json.loads(text))
    except (ValueError, RecursionError):
        return False


def restate(out: Router, call: PartialCall, arguments: str) -> None:
    """The provider repeats a call's whole arguments: they replace what it sent, and are never appended."""
    if not call.is_open:
        add_late(out, call, arguments)
    elif arguments and not is_resent(call, arguments):
        out.replace_arguments(call, arguments)


def add_arguments(out: Router, call: PartialCall, text: str) -> None:
    if call.is_open:
        out.arguments(call, text)
    else:
        add_late(out, call, text)


def add_late(out: Router, call: PartialCall, text: str) -> None:
    """New arguments for a call that was already judged make it invalid."""
    if text.strip() and not is_resent(call, text):
        out.reject_call(call, "invalid_json", f"more arguments came after the call's end: {text[:100]!r}")


def reject_second_name(out: Router, call: PartialCall, name: str) -> None:
    out.reject_call(call, "malformed", f"the call has a second name, {name[:100]!r}")
