"""Rows as Arrow record batches, and their schema."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from sxml.batch.exceptions import BatchError
from sxml.batch.outputs._json_writer import encode
from sxml.batch.readers.arrow_values import pa, with_inner_types
from sxml.batch.records.decoding import strict_decoder
from sxml.batch.rows._writer import Writer
from sxml.batch.rows.layout import Layout

FORMAT_VERSION = "1"

Row = dict[str, Any]


class ArrowWriter(Writer):
    """Collects a block's rows as dicts, and converts them to one record batch."""

    def __init__(self, converter: RowConverter) -> None:
        self.converter = converter

    def finish(self) -> pa.RecordBatch:
        return self.converter.convert(super().finish())


class RowConverter:
    """Turns dicts into a record batch. A kept column keeps its type if all `inputs` schemas agree."""

    def __init__(self, layout: Layout, inputs: list[pa.Schema]) -> None:
        if layout.kind == "extract" and not layout.tag_columns:
            raise BatchError("a table needs its columns before the first row: name the tags to extract")
        kept_types = {}
        self.kept_as_text, self.kept_as_typed = [], []
        for column, field in layout.kept:
            types = [schema.field(field.key).type if field.key in schema.names else None for schema in inputs]
            if types and None not in types and types.count(types[0]) == len(types):
                kept_types[column] = _without_dictionaries(types.pop())
                self.kept_as_typed.append(column)
            else:
                kept_types[column] = pa.string()
                self.kept_as_text.append(column)
        self.schema = _schema(layout, kept_types)
        # pyarrow builds no extension types inside a struct, so they are built as their storage.
        self.storage = _storage(pa.struct(self.schema))
        self.extended = [one.name for one in self.schema if one.type != self.storage[one.name].type]
        self.is_tree = layout.kind == "tree"
        self.calls_column = "tool_calls" if layout.kind == "dialect" else "native_tool_calls"

    def convert(self, rows: Iterable[Row]) -> pa.RecordBatch:
        flat = [self._flatten(row) for row in rows]
        kind = pa.list_(self.storage)
        try:
            scalar = pa.scalar(flat, kind, from_pandas=False)
        except UnicodeEncodeError:
            scalar = pa.scalar([self._without_surrogates(row) for row in flat], kind, from_pandas=False)
        columns = [
            column.view(field.type) if field.name in self.extended else column
            for column, field in zip(scalar.values.flatten(), self.schema, strict=True)
        ]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _without_surrogates(self, row: Row) -> Row:
        """Replace lone surrogates by a trip through JSON. Typed columns have none, and skip the trip."""
        cleaned: Row = strict_decoder(None)(encode(row).encode())
        return cleaned | {column: row[column] for column in self.kept_as_typed}

    def _flatten(self, row: Row) -> Row:
        """Turn the values that have no fixed type into JSON text, and the tree of events into a list."""
        for column in self.kept_as_text:
            if not isinstance(row[column], str | None):
                row[column] = encode(row[column])
        for column in self.extended:
            row[column] = _as_stored(row[column], self.storage[column].type)
        for call in row.get(self.calls_column, ()):
            call["arguments"] = encode(call["arguments"])
        if self.is_tree and "events" in row:
            row["events"] = _flat_events(row["events"])
        return row


def _without_dictionaries(kind: pa.DataType) -> pa.DataType:
    """A categorical column is kept as its values, since each batch would have categories of its own."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _storage(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return _storage(kind.storage_type)
    return with_inner_types(kind, _storage)


def _as_stored(value: Any, storage: pa.DataType) -> Any:
    if isinstance(value, dict) and pa.types.is_struct(storage):
        return {key: _as_stored(item, storage[key].type) for key, item in value.items()}
    if isinstance(value, list) and hasattr(storage, "value_type"):
        return [_as_stored(item, storage.value_type) for item in value]
    if isinstance(value, bool) and pa.types.is_integer(storage):
        return int(value)
    return value.bytes if isinstance(value, UUID) else value


def _flat_events(roots: list[Row]) -> list[Row]:
    """Parquet has no recursive types, so each event follows its parent and holds its index."""
    events: list[Row] = []
    waiting = roots[::-1]
    while waiting:
        event = waiting.pop()
        if "value" in event:
            event["value"] = encode(event["value"])
        for child in reversed(event.get("children", ())):
            child["parent"] = len(events)
            waiting.append(child)
        events.append(event)
    return events


def _schema(layout: Layout, kept_types: Mapping[str, pa.DataType]) -> pa.Schema:
    text, number, flag = pa.string(), pa.int64(), pa.bool_()

    def list_of(**fields: pa.DataType) -> pa.DataType:
        return pa.list_(pa.struct(fields))

    calls = list_of(id=text, name=text, arguments=text)
    invalid_calls = list_of(id=text, name=text, raw=text, kind=text, reason=text)
    message = {"reasoning": text, "refusal": text, "tool_calls": calls, "invalid_calls": invalid_calls}
    columns = {"file": text, "line": number, "path": text, **kept_types, "finish_reason": text}
    if layout.kind == "dialect":
        columns |= {"content": text, **message, "complete": flag}
    else:
        if layout.kind == "extract":
            columns |= {"text": text, **dict.fromkeys(layout.tag_columns.values(), pa.list_(text))}
            columns["incomplete"] = list_of(tag=text, content=text)
        else:
            offsets = dict.fromkeys(("start", "end", "content_start", "content_end"), number)
            basics = {"type": text, "content": text, "attrs": pa.map_(text, text), "value": text}
            columns["events"] = list_of(**basics, parent=number, complete=flag, is_text=flag, **offsets)
        columns |= {f"native_{name}": kind for name, kind in message.items()}
    columns["errors"] = list_of(kind=text, offset=number, message=text)
    return pa.schema(columns, metadata={"sxml.format_version": FORMAT_VERSION, "sxml.rows": layout.kind})
