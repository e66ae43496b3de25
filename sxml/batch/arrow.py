"""Arrow in, Arrow out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from sxml.batch._texts import read_texts
from sxml.batch.arrow_rows import RowConverter
from sxml.batch.fields import TextFinder
from sxml.batch.layout import Layout, RowOptions
from sxml.batch.problems import BatchError, require
from sxml.batch.readers.parquet_files import ArrowBlock, needed_columns
from sxml.batch.sources import check_texts
from sxml.config import SxmlConfig

if TYPE_CHECKING:
    import pyarrow as pa
else:
    pa = require("pyarrow", "arrow")

_ROWS_AT_ONCE = 512


def parse_table(table: Any, config: SxmlConfig | None = None, **options: Unpack[RowOptions]) -> pa.Table:
    """Parse the texts in an Arrow table, or in what converts to one, such as a pandas or Polars frame.

    The result has the columns of the Parquet output, without `file`. `line` counts the table's rows from 1.
    """
    layout = Layout(config, **options)
    table = _as_arrow(table, layout.finder)
    converter = RowConverter(layout, [table.schema])
    converted, line = [], 1
    for batch in table.to_batches(_ROWS_AT_ONCE):
        records = ArrowBlock(batch).load()
        if line == 1 and not layout.finder.fields:
            check_texts(read_texts(records, 1, layout.finder), layout.finder, records.copy)
        converted.append(converter.convert(layout.rows(records, "", line)[0]))
        line += len(records)
    return pa.Table.from_batches(converted, converter.schema).drop_columns("file")


def _as_arrow(table: Any, finder: TextFinder) -> pa.Table:
    """The columns that are needed. The others of a pandas frame may hold what Arrow cannot."""
    is_pandas = hasattr(table, "iloc") and hasattr(table, "columns")
    table = table if is_pandas else pa.table(table)
    names = list(table.columns) if is_pandas else table.column_names
    for field in finder.fields:
        if field.path is None and field.name not in names:
            raise BatchError(f"the table has no column {field.name!r}; it has {', '.join(map(str, names))}")
    names = needed_columns(names, finder.needed_keys)
    return pa.table(table[names]) if is_pandas else table.select(names)
