"""Find the texts in a record: at the fields that the user named, or else by its shape."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from sxml.batch import shapes
from sxml.batch.problems import BatchError, Fault
from sxml.batch.shapes import Found
from sxml.messages.responses import Path, Reply, message_reply

if TYPE_CHECKING:
    from sxml.json import JsonPath

FINISH_KEYS = (
    *("finish_reason", "finish_reasons", "finishReason", "stop_reason", "done_reason"),
    *("incomplete_details", "meta_info"),  # the Responses API, and SGLang
)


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
        """Its value in a text's row. Of the items of an array that the text is in, only its own counts."""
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
    """`others` are the fields that are read beside the texts, such as the kept ones."""

    def __init__(self, fields: Sequence[Field], others: Sequence[Field]) -> None:
        self.fields = fields
        roots = [field.root_keys for field in (*fields, *others)]
        self.named_keys = [key for keys in roots for key in keys or ()]
        self.needed_keys: frozenset[str] | None = None
        self.only_key: str | None = None  # for the commonest case, which needs no search
        # A top-level `content` makes the record a message, whose other parts count too.
        if fields and None not in roots and "content" not in self.named_keys:
            self.needed_keys = frozenset((*self.named_keys, *FINISH_KEYS, *shapes.FAILURE_KEYS))
            self.only_key = fields[0].key if len(fields) == 1 else None

    def find(self, record: object) -> Found:
        if not self.fields:
            unknown = Fault("unknown_shape", "the record has no model text in a known shape; name its field")
            return shapes.recognise(record) or [unknown]
        found: Found = []
        for field in self.fields:
            matches = field.select(record)
            for value, path in matches:
                found += _texts_at(record, value, path) or [_no_text(record, field.name, value)]
            if not matches:
                found.append(_no_text(record, field.name, ...))
        return found


def _no_text(record: object, name: str, value: object) -> Fault:
    if isinstance(record, dict) and (fault := shapes.failure(record)):
        return fault
    if value is ...:
        return Fault("missing_field", f"the record has no field {name!r}")
    return Fault(
        "no_text", f"the field {name!r} holds no text, but {'null' if value is None else value!r:.60}"
    )


def _texts_at(record: Any, value: object, path: Path) -> Found:
    parents = [record]
    for step in path[:-1]:
        parents.append(parents[-1][step])
    found = _texts_in(value, path, parents[-1])
    parents += [value] if path and isinstance(value, list) else []
    for reply in found:
        if isinstance(reply, Reply) and reply.finish_reason is None:
            reply.finish_reason = _finish_reason(parents, reply.path)
    return found


def _texts_in(value: object, path: Path, parent: object) -> Found:
    if path and path[-1] in ("content", "parts") and isinstance(parent, dict):
        reply = message_reply(parent, path[:-1])
        if reply.path == path and _says_something(reply):
            return [reply]
    if isinstance(value, str):
        return [message_reply(value, path)]
    if isinstance(value, bytes):
        return [message_reply(value.decode(errors="replace"), path)]
    if isinstance(value, list) and not any(map(shapes.is_turn, value)):
        if not any(isinstance(item, dict) for item in value):
            return [
                message_reply(item, (*path, index))
                if isinstance(item, str)
                else Fault("no_text", f"item {index} of the field is no text")
                for index, item in enumerate(value)
            ]
        is_typed = any(isinstance(item, dict) and "type" in item for item in value)
        if not is_typed and path[-1:] not in (("content",), ("parts",)):
            return shapes.samples(value, path)
        reply = message_reply(value, path)
        return [reply] if _says_something(reply) else []
    return shapes.recognise(value, path)


def _says_something(reply: Reply) -> bool:
    return bool(reply.text or reply.calls or reply.reasoning or reply.refusal)


def _finish_reason(parents: Sequence[object], path: Path) -> str | None:
    """The one nearest to the text. A list of reasons runs parallel to a list of texts."""
    for depth in reversed(range(len(parents))):
        parent = parents[depth]
        if not isinstance(parent, dict):
            if shapes.is_earlier_turn(parent, path[depth] if depth < len(path) else None):
                return None
            continue
        for key in FINISH_KEYS:
            reason = parent.get(key)
            if isinstance(reason, dict):
                reason = reason.get("finish_reason", reason)
                reason = reason.get("reason") or reason.get("type") if isinstance(reason, dict) else reason
            elif isinstance(reason, list):
                index = next((step for step in path[depth:] if isinstance(step, int)), 0)
                reason = reason[index] if index < len(reason) else None
            if reason and isinstance(reason, str):
                return reason
        if parent.get("status") == "incomplete":
            return "incomplete"
    return None
