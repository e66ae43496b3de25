"""Find the texts in a record: at the fields that the user named, or else by its shape."""

import re
from collections.abc import Sequence
from typing import Any

from sxml.batch.records import log_shapes
from sxml.batch.records.endings import nearest_reason
from sxml.batch.records.faults import RecordFault, failure
from sxml.batch.records.fields import CALL_KEYS, Field
from sxml.batch.records.log_shapes import Found
from sxml.batch.records.roles import is_turn
from sxml.batch.records.stored import TEXT_KEYS
from sxml.messages.spellings import Path, Record, Reply, message_reply

_REPLY_NAME = re.compile(r"response|completion|output|generat|predict|reply|answer|text|content", re.I)
_UNKNOWN_SHAPE = RecordFault("unknown_shape", "the record has no model text in a known shape; name its field")


def find(fields: Sequence[Field], record: object) -> Found:
    """The texts at `fields`, or by the record's shape if there are none. A fault stands for a missing one."""
    if not fields:
        return log_shapes.recognise(record) or [_UNKNOWN_SHAPE]
    found: Found = []
    for field in fields:
        matches = field.select(record)
        for value, path in matches:
            found += _texts_at(record, value, path) or [_no_text(record, field.name, value)]
        if not matches:
            found.append(_no_text(record, field.name, ...))
    return found


def _no_text(record: object, name: str, value: object) -> RecordFault:
    if isinstance(record, dict) and (fault := failure(record)):
        return fault
    if value is ...:
        return RecordFault("missing_field", f"the record has no field {name!r}")
    shown = "null" if value is None else value
    return RecordFault("no_text", f"the field {name!r} holds no text, but {shown!r:.60}")


def _texts_at(record: Any, value: object, path: Path) -> Found:
    parents = [record] if path else []
    for step in path[:-1]:
        parents.append(parents[-1][step])
    return _texts_in(parents, value, path)


def _texts_in(parents: list[Any], value: object, path: Path) -> Found:
    reason = nearest_reason(parents, path)
    if path and path[-1] in ("content", "parts") and isinstance(message := parents[-1], dict):
        reply = message_reply(message, path[:-1])
        has_more = reply.calls or reply.reasoning or reply.refusal
        is_message = has_more or not isinstance(value, str) or path[-2:-1] == ("message",) or is_turn(message)
        if is_message and reply.path == path and log_shapes.says_something(reply):
            reply.finish_reason = reply.finish_reason or reason
            return [reply]
    steps = zip(parents[1:], path[1:], strict=True)
    if isinstance(value, str) and any(key in TEXT_KEYS and is_turn(parent) for parent, key in steps):
        reply = message_reply(value, path)  # A message's text is never a transcript or a stored response.
        reply.finish_reason = reason
        return [reply]
    if isinstance(value, list) and log_shapes.are_samples(value, path):
        found = log_shapes.samples(value, path)
        for sample in found:
            if isinstance(sample, Reply) and sample.finish_reason is None:
                sample.finish_reason = nearest_reason([*parents, value], sample.path)
        return found
    if isinstance(value, list) and not any(isinstance(item, dict) for item in value):
        inside = [*parents, value]
        return log_shapes.of_each(_texts_in(inside, item, (*path, index)) for index, item in enumerate(value))
    found = log_shapes.read_value(value, path, reason)
    if path and isinstance(value, str | None) and isinstance(parents[-1], dict):
        return _with_calls_beside(found, parents[-1], path, reason)
    return found


def _with_calls_beside(found: Found, record: Record, path: Path, reason: str | None) -> Found:
    """In a flat record such as `{"response": ..., "tool_calls": ...}`, the calls belong to the reply."""
    calls = {key: record[key] for key in CALL_KEYS if record.get(key)}
    if not calls or not _REPLY_NAME.search(str(path[-1])):
        return found
    beside = message_reply(calls)
    beside.path, beside.finish_reason = path, reason
    if not found:
        return [beside] if beside.calls else []
    if isinstance(last := found[-1], Reply) and not last.calls:
        last.calls, last.unknown = beside.calls, last.unknown + beside.unknown
    return found
