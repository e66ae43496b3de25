"""Rows as Arrow: the schema, tables in and out, and Parquet files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from sxml.batch._jsonl import encode
from sxml.batch._texts import read_texts
from sxml.batch.layout import Layout, RowOptions
from sxml.batch.problems import BatchError, require
from sxml.batch.readers import STDIN
from sxml.batch.readers.blocks import ArrowBlock
from sxml.batch.readers.parquet_files import needed_columns
from sxml.batch.records import strict_decoder
from sxml.batch.sources import Source, check_texts
from sxml.batch.summary import Summary
from sxml.batch.workers import Job
from sxml.config import SxmlConfig

if TYPE_CHECKING:
    import pyarrow as pa
else:
    pa = require("pyarrow", "arrow")

FORMAT_VERSION = "1"
_ROW_GROUP_SIZE = 16 << 20
_ROWS_AT_ONCE = 512

Row = dict[str, Any]


def parse_table(table: Any, config: SxmlConfig | None = None, **options: Unpack[RowOptions]) -> pa.Table:
    """Parse the texts in an Arrow table, or in what converts to one, such as a pandas or Polars frame.

    The result has the columns of the Parquet output, without `file`. `line` counts the table's rows from 1.
    """
    table = table if isinstance(table, pa.Table) else pa.table(table)
    layout = Layout(config, **options)
    for name in (field.name for field in layout.finder.fields if field.path is None):
        if name not in table.column_names:
            raise BatchError(f"the table has no column {name!r}; it has {', '.join(table.column_names)}")
    converter = RowConverter(layout, [table.schema])
    batches = table.select(needed_columns(table.schema, layout.finder.needed_keys)).to_batches(_ROWS_AT_ONCE)
    converted, line = [], 1
    for batch in batches:
        records = ArrowBlock(batch).load()
        if line == 1 and not layout.finder.fields:
            check_texts(read_texts(records, 1, layout.finder), layout.finder, records.copy)
        converted.append(converter.convert(layout.rows(records, "", line)[0]))
        line += len(records)
    return pa.Table.from_batches(converted, converter.schema).drop_columns("file")


class RowConverter:
    """`inputs` are the schemas of the input, if it has any: a kept column that is in all keeps its type."""

    def __init__(self, layout: Layout, inputs: list[pa.Schema]) -> None:
        if layout.kind == "extract" and not layout.tag_columns:
            raise BatchError("a table needs its columns before the first row: name the tags to extract")
        kept_types = {}
        self.kept_as_text, self.kept_as_typed = [], []
        for column, field in layout.kept:
            types = {schema.field(field.key).type if field.key in schema.names else None for schema in inputs}
            if len(types) == 1 and None not in types:
                kept_types[column] = types.pop()
                self.kept_as_typed.append(column)
            else:
                kept_types[column] = pa.string()
                self.kept_as_text.append(column)
        self.schema = _schema(layout, kept_types)
        self.is_tree = layout.kind == "tree"
        self.calls_column = "tool_calls" if layout.kind == "dialect" else "native_tool_calls"

    def convert(self, rows: Iterable[Row]) -> pa.RecordBatch:
        flat = [self._flatten(row) for row in rows]
        kind = pa.list_(pa.struct(self.schema))
        try:
            scalar = pa.scalar(flat, kind, from_pandas=False)
        except UnicodeEncodeError:
            scalar = pa.scalar([self._without_surrogates(row) for row in flat], kind, from_pandas=False)
        return pa.RecordBatch.from_arrays(scalar.values.flatten(), schema=self.schema)

    def _without_surrogates(self, row: Row) -> Row:
        """The JSON writer replaces them. Values that came from Arrow have none, and may not be JSON."""
        cleaned: Row = strict_decoder(None)(encode(row).encode())
        return cleaned | {column: row[column] for column in self.kept_as_typed}

    def _flatten(self, row: Row) -> Row:
        """What has no fixed type becomes JSON text."""
        for column in self.kept_as_text:
            if not isinstance(row[column], str | None):
                row[column] = encode(row[column])
        for call in row.get(self.calls_column, ()):
            call["arguments"] = encode(call["arguments"])
        if self.is_tree and "events" in row:
            row["events"] = _flat_events(row["events"])
        return row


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


@contextmanager
def parquet_job(layout: Layout, source: Source, target: Any) -> Iterator[Job]:
    """Workers make record batches, and the parent gathers them into row groups."""
    parquet = require("pyarrow.parquet", "arrow")
    layout.shows_file = True
    converter = RowConverter(layout, _input_schemas(parquet, source.paths) if layout.kept else [])
    converter.convert([])  # pyarrow now imports what it needs, once, and forked workers share it
    held: list[pa.RecordBatch] = []
    held_size = 0

    def write(batch: pa.RecordBatch | None) -> None:
        nonlocal held_size
        if batch is not None:
            held.append(batch)
            held_size += batch.nbytes
        if held and (batch is None or held_size >= _ROW_GROUP_SIZE):
            writer.write_table(pa.Table.from_batches(held))
            held.clear()
            held_size = 0

    # Statistics and dictionaries of long texts only cost time.
    short = ["file", "line", "path", "finish_reason", *(column for column, _ in layout.kept)]
    with parquet.ParquetWriter(
        target, converter.schema, use_dictionary=short, write_statistics=short
    ) as writer:
        yield Job(partial(_as_batch, layout, converter), write)
        write(None)


def _input_schemas(parquet: Any, paths: list[str]) -> list[pa.Schema]:
    if all(path != STDIN and os.path.isfile(path) for path in paths):
        with suppress(pa.ArrowException, OSError):
            return [parquet.read_schema(path) for path in paths]
    return []


def _as_batch(
    layout: Layout, converter: RowConverter, records: list[Any], file: str, line: int
) -> tuple[pa.RecordBatch, Summary]:
    rows, summary = layout.rows(records, file, line)
    return converter.convert(rows), summary
