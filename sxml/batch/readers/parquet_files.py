"""Parquet, a few rows at a time, and only the columns that are needed."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from msgspec.json import encode

from sxml.batch.exceptions import require
from sxml.batch.readers import blocks
from sxml.batch.readers.arrow_values import has_free_form, without_padding
from sxml.batch.readers.blocks import Block
from sxml.batch.readers.chunks import ReadFailure
from sxml.batch.records.faults import RecordFault

# A row group's stated size leaves out the repeats of dictionary-encoded values, so rows are capped too.
_MOST_ROWS = 1024


class ArrowBlock(Block):
    """The rows of an Arrow record batch."""

    limit: int | None = None  # `max_record_size`, which a table in memory does not have

    def load(self) -> list[Any]:
        records = self._as_python()
        if self.limit is not None:
            for index in _large_rows(self.content, 0, min(self.limit, blocks.ALWAYS_FITS)):
                as_json = encode(records[index], enc_hook=str)
                records[index] = blocks.size_fault(as_json, self.limit) or records[index]
        for column in self.content.schema:
            if has_free_form(column.type):
                for record in records:
                    if isinstance(record, dict):
                        record[column.name] = without_padding(record[column.name])
        return records

    def _as_python(self) -> list[Any]:
        with suppress(ValueError, OverflowError):
            return list(self.content.to_pylist())
        try:
            rows = self.content.to_struct_array()
            return list(rows.view(_without_nanoseconds(rows.type)).to_pylist())
        except (ValueError, OverflowError) as error:  # such as bytes that are not UTF-8 in a string column
            if len(self.content) == 1:
                return [RecordFault("bad_row", f"the row cannot be read: {error}")]
        return [
            ArrowBlock(self.content.slice(index, 1))._as_python()[0] for index in range(len(self.content))
        ]


def _large_rows(batch: Any, start: int, size: int) -> list[int]:
    """The rows that take more than `size` bytes. Halving the batch spares a look at each row."""
    if batch.nbytes <= size or not len(batch):
        return []
    if not (half := len(batch) // 2):
        return [start]
    return _large_rows(batch[:half], start, size) + _large_rows(batch[half:], start + half, size)


def _without_nanoseconds(kind: Any) -> Any:
    """Only pandas has objects for them. As integers they stay exact, and convert back."""
    if getattr(kind, "unit", None) == "ns":
        return require("pyarrow", "arrow").int64()
    return with_inner_types(kind, _without_nanoseconds)


def with_inner_types(kind: Any, change: Callable[[Any], Any]) -> Any:
    """A struct or a list, with each of its types changed."""
    arrow = require("pyarrow", "arrow")
    inner = [kind.field(at).with_type(change(kind.field(at).type)) for at in range(kind.num_fields)]
    if arrow.types.is_struct(kind):
        return arrow.struct(inner)
    if arrow.types.is_list(kind):
        return arrow.list_(inner[0])
    return arrow.large_list(inner[0]) if arrow.types.is_large_list(kind) else kind


def read_parquet(file: BinaryIO, columns: Collection[str] | None, limit: int) -> Iterator[Block]:
    parquet, arrow = require("pyarrow.parquet", "arrow"), require("pyarrow", "arrow")
    file_size = file.seek(0, os.SEEK_END)
    try:
        # No threads, because workers may be forked while this reads.
        reader = parquet.ParquetFile(
            file, buffer_size=blocks.BLOCK_SIZE, pre_buffer=False, page_checksum_verification=True
        )
        names = needed_columns(reader.schema_arrow.names, columns)
        for index in range(reader.num_row_groups):
            group = reader.metadata.row_group(index)
            rows = 4 * blocks.BLOCK_SIZE * group.num_rows // max(group.total_byte_size, 1)
            for batch in reader.iter_batches(
                max(min(rows, _MOST_ROWS), 1), [index], names, use_threads=False
            ):
                block = ArrowBlock(batch)
                block.limit = limit
                block.size = max(file_size * len(batch) // reader.metadata.num_rows, 1)
                yield block
    except (arrow.ArrowException, OSError) as error:
        raise ReadFailure("unreadable_file", f"the file cannot be read as Parquet: {error}") from None


def needed_columns(names: list[str], columns: Collection[str] | None) -> list[str]:
    return [name for name in names if columns is None or name in columns] or names
