"""Find the texts in a record: at the fields that the user named, or else by its shape."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from sxml.batch.exceptions import BatchError
from sxml.batch.records import log_shapes
from sxml.batch.records.endings import FINISH_KEYS, keys_named_after, nearest_reason
from sxml.batch.records.faults import RecordFault
from sxml.batch.records.log_shapes import Found
from sxml.batch.records.roles import is_turn
from sxml.batch.records.stored import TEXT_KEYS
from sxml.messages.spellings import Path, Record, Reply, message_reply

if TYPE_CHECKING:
    from sxml.json import JsonPath

_CALL_KEYS = ("tool_calls", "toolCalls", "function_call", "function_calls")
_REPLY_NAME = re.compile(r"response|completion|output|generat|predict|reply|answer|text|content", re.I)


class Field:
    """A top-level key or a JSON path. The `$.` may be left out, as in `choices[0].text`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.key = name  # the top-level key to try first
        self.path: JsonPath | None = None
        self.wildcards = 0
        self._grouped: tuple[object, dict[tuple[Any, ...], list[Any]]] = (None, {})
        self.root_keys: tuple[str, ...] | None = (name,)  # None: it may need any
        if re.search(r"[.\[]|^\$$", name):
            self._read_path()

    def _read_path(self) -> None:
        from sxml.json import JsonPath

        is_path = re.match(r"\$($|[.\[])", self.name)
        pattern = self.name if is_path else ("$" if self.name[0] in ".[" else "$.") + self.name
        try:
            self.path = JsonPath(pattern.replace("[]", "[*]"))
        except ValueError as error:
            if is_path:
                raise BatchError(str(error)) from None
        else:
            steps = self.path.steps
            self.wildcards = sum(step.recursive or step.kind in ("any", "filter") for step in steps)
            is_rooted = steps and steps[0].kind == "key" and not steps[0].recursive
            self.root_keys = (str(steps[0].key), self.name) if is_rooted else None

    def select(self, record: object) -> list[tuple[Any, Path]]:
        if isinstance(record, dict) and self.key in record:
            return [(record[self.key], (self.key,))]
        return list(self.path.select(record)) if self.path else []

    def value_for(self, record: object, text_path: Path) -> Any:
        """The value to keep in a text's row. If both lie in one array, only the text's own item is used."""
        if not self.wildcards:
            return next((value for value, _ in self.select(record)), None)
        if self._grouped[0] is not record:  # One record may hold a great many texts.
            self._grouped = (record, _by_item(self.select(record)))
        groups = self._grouped[1]
        items = [at for at, step in enumerate(text_path) if isinstance(step, int)]
        for bound, at in reversed(list(enumerate(items, 1))):
            if (*text_path[:at], None) in groups:
                values = groups.get(text_path[: at + 1])
                return values[0] if values and len(values) == 1 and bound >= self.wildcards else values
        return groups.get(())

    def __reduce__(self) -> tuple[type[Field], tuple[str]]:
        return Field, (self.name,)


def _by_item(matches: list[tuple[Any, Path]]) -> dict[tuple[Any, ...], list[Any]]:
    """The values under the root and under each array item. A path that ends in None marks such an array."""
    groups: dict[tuple[Any, ...], list[Any]] = {}
    for value, path in matches:
        groups.setdefault((), []).append(value)
        for at, step in enumerate(path):
            if isinstance(step, int):
                groups[*path[:at], None] = []
                groups.setdefault(path[: at + 1], []).append(value)
    return groups


def as_fields(names: str | Iterable[str] | None) -> list[Field]:
    return [Field(name) for name in dict.fromkeys([names] if isinstance(names, str) else names or ())]


class TextFinder:
    """Finds the texts at `fields`, or else by shape. `others`, such as kept fields, are decoded too."""

    def __init__(self, fields: Sequence[Field], others: Sequence[Field]) -> None:
        self.fields = fields
        roots = [field.root_keys for field in (*fields, *others)]
        self.named_keys = [key for keys in roots for key in keys or ()]
        named_after = (
            name for field in fields for key in field.root_keys or () for name in keys_named_after(key)
        )
        self.keys_about_text = frozenset((*FINISH_KEYS, *named_after, *_CALL_KEYS))
        self.needed_keys: frozenset[str] | None = None
        self.only_key: str | None = None  # set if the text is at one top-level key, which has a fast path
        # A top-level `content` makes the record a message, whose other parts count too.
        if fields and None not in roots and "content" not in self.named_keys:
            self.needed_keys = self.keys_about_text.union(self.named_keys, log_shapes.FAILURE_KEYS)
            self.only_key = fields[0].key if len(fields) == 1 else None

    def find(self, record: object) -> Found:
        if not self.fields:
            unknown = RecordFault(
                "unknown_shape", "the record has no model text in a known shape; name its field"
            )
            return log_shapes.recognise(record) or [unknown]
        found: Found = []
        for field in self.fields:
            matches = field.select(record)
            for value, path in matches:
                found += _texts_at(record, value, path) or [_no_text(record, field.name, value)]
            if not matches:
                found.append(_no_text(record, field.name, ...))
        return found


def _no_text(record: object, name: str, value: object) -> RecordFault:
    if isinstance(record, dict) and (fault := log_shapes.failure(record)):
        return fault
    if value is ...:
        return RecordFault("missing_field", f"the record has no field {name!r}")
    return RecordFault(
        "no_text", f"the field {name!r} holds no text, but {'null' if value is None else value!r:.60}"
    )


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
    calls = {key: record[key] for key in _CALL_KEYS if record.get(key)}
    if not calls or not _REPLY_NAME.search(str(path[-1])):
        return found
    beside = message_reply(calls)
    beside.path, beside.finish_reason = path, reason
    if not found:
        return [beside] if beside.calls else []
    if isinstance(last := found[-1], Reply) and not last.calls:
        last.calls, last.unknown = beside.calls, last.unknown + beside.unknown
    return found
