"""Judge a call that the model has finished: good, repaired, or invalid with a reason."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sxml.errors import IncompleteError, LimitError, ParseError
from sxml.json import JsonParser
from sxml.json.repair import read_json
from sxml.messages.message import InvalidCall, ToolCall

if TYPE_CHECKING:
    from sxml.messages._assembler import PartialCall
    from sxml.messages.tools import Tools

_MORE_JSON = re.compile(r'[{"]')


def judge(call: PartialCall, raw: str, tools: Tools | None) -> ToolCall | InvalidCall:
    def invalid(kind: str, reason: str, partial: Any) -> InvalidCall:
        return InvalidCall(call.id, call.name, raw, kind, reason, call.index, partial)

    try:
        arguments, repaired = _read_arguments(raw)
    except IncompleteError as error:
        if error.kind == "no_json":
            return invalid("invalid_json", "the arguments are not JSON", None)
        return invalid("cut", "the arguments were cut off", error.partial)
    except (ParseError, LimitError) as error:
        return invalid("invalid_json", f"the arguments are not JSON: {error}", error.partial)
    if not isinstance(arguments, dict):
        return invalid("invalid_json", "the arguments are not a JSON object", arguments)
    if not call.name:
        return invalid("no_name", "the call names no tool", arguments)
    instance = None
    if tools is not None and (model := tools.model(call.name)) is not None:
        try:
            # As JSON, so that a strict model still takes a date or an enum from a string.
            instance = model.model_validate_json(json.dumps(arguments) if repaired else raw)
        except ValueError as error:
            return invalid("validation", _faults(error), arguments)
        arguments = _with_defaults(
            arguments, instance.model_dump(mode="json", by_alias=True, round_trip=True)
        )
    return ToolCall(call.id, call.name, arguments, raw, repaired, call.index, instance, call.extra)


def _read_arguments(raw: str) -> tuple[Any, bool]:
    if raw.strip() == "null":
        return {}, True
    value, repaired = read_json(raw)
    if isinstance(value, str) and value.lstrip().startswith("{"):  # encoded twice
        return _read_arguments(value)[0], True
    if repaired:
        _refuse_more_after_value(raw)
    return value, repaired


def _refuse_more_after_value(raw: str) -> None:
    """Prose after the object is harmless, but more JSON means that it is not all of the arguments."""
    parser = JsonParser()
    with suppress(ParseError):
        parser.write(raw)
    if parser.complete and _MORE_JSON.search(raw, parser.span[1] or 0):
        raise ParseError("more follows the first object", "invalid_json", partial=parser.value)


def _with_defaults(written: Any, validated: Any) -> Any:
    """The validated arguments, with strings as the model wrote them: a dump masks secrets."""
    if isinstance(written, dict) and isinstance(validated, dict):
        return {key: _with_defaults(written.get(key), value) for key, value in validated.items()}
    if isinstance(written, list) and isinstance(validated, list) and len(written) == len(validated):
        return list(map(_with_defaults, written, validated))
    return written if isinstance(written, str) and isinstance(validated, str) else validated


def _faults(error: Any) -> str:
    faults = [
        f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in error.errors()
    ]
    return "; ".join(faults)
