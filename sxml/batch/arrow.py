"""Arrow in, Arrow out."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, Unpack

from sxml.batch.exceptions import BatchError
from sxml.batch.log_input import check_texts
from sxml.batch.outputs.arrow_writer import ArrowWriter, RowConverter
from sxml.batch.readers.arrow_values import ArrowBlock, needed_columns, pa
from sxml.batch.readers.pandas_frames import PandasRecords, is_frame, with_index
from sxml.batch.records._texts import read_texts
from sxml.batch.rows._row_maker import make_rows
from sxml.batch.rows.layout import Layout, RowOptions
from sxml.config import SxmlConfig

_ROWS_AT_ONCE = 512


def parse_table(table: Any, config: SxmlConfig | None = None, **options: Unpack[RowOptions]) -> pa.Table:
    """Parse the texts in an Arrow table, or in what converts to one, such as a pandas or Polars frame.

    The result has the columns of the Parquet output, without `file`. `line` counts the table's rows from 1.
    """
    return table_rows(table, Layout(config, **options), is_whole=True)


def table_rows(table: Any, layout: Layout, *, is_whole: bool) -> pa.Table:
    """Wrong options raise only if `is_whole`: a Ray block may lack a column that others have."""
    finder = layout.finder
    table = with_index(table, finder.named_keys) if is_frame(table) else pa.table(table)
    names = list(table.columns) if is_frame(table) else table.column_names
    if is_whole:
        _check_columns(names, layout)
    schema, runs = _records(table, needed_columns(names, finder.needed_keys))
    for _, field in layout.kept:
        if not is_whole and field.path is None and field.key not in names:
            schema = schema.append(pa.field(field.key, pa.null()))  # Ray can merge null with any type.
    converter = RowConverter(layout, [schema])
    converted, line = [], 1
    for records in runs:
        if is_whole and line == 1 and not finder.fields:
            check_texts(read_texts(records, 1, finder), finder, records.copy)
        converted.append(make_rows(layout, partial(ArrowWriter, converter), records, "", line)[0])
        line += len(records)
    return pa.Table.from_batches(converted, converter.schema).drop_columns("file")


def _check_columns(names: list[Any], layout: Layout) -> None:
    for field in (*layout.finder.fields, *layout.named_fields):
        if field.path is None and field.name not in names:
            missing = f"the table has no column {field.name!r}; it has {', '.join(map(str, names))}"
            if field in layout.finder.fields:
                raise BatchError(missing)
            warnings.warn(missing, stacklevel=4)


def _records(table: Any, names: list[Any]) -> tuple[pa.Schema, Iterator[list[Any]]]:
    if is_frame(table):
        frame = PandasRecords(table, names)
        return frame.schema, frame.runs(_ROWS_AT_ONCE)
    table = table.select(names)
    return table.schema, (ArrowBlock(batch).load() for batch in table.to_batches(_ROWS_AT_ONCE))
