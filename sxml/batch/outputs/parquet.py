"""Write rows as Parquet."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from sxml.base.loading import require
from sxml.batch.exceptions import BatchError
from sxml.batch.log_input import LogInput
from sxml.batch.outputs.arrow_writer import ArrowWriter, RowConverter
from sxml.batch.readers.any_file import STDIN
from sxml.batch.readers.arrow_values import pa
from sxml.batch.rows._row_maker import make_rows
from sxml.batch.rows.layout import Layout
from sxml.batch.workers import Job

pq = require("pyarrow.parquet", "arrow", BatchError)

_ROW_GROUP_SIZE = 8 << 20


@contextmanager
def parquet_job(layout: Layout, log: LogInput, target: Any) -> Iterator[Job]:
    """The job makes record batches, and this process gathers them into row groups."""
    layout.shows_file = True
    if log.has_default_jobs and not layout.messages:
        log.jobs = max(log.jobs - 1, 1)  # Writing takes a core, and each worker takes much memory.
    converter = RowConverter(layout, _input_schemas(log.paths) if layout.kept else [])
    converter.convert([])  # pyarrow now imports what it needs, once, and forked workers share it
    # Statistics and dictionaries of long texts only cost time.
    short = ["file", "line", "path", "finish_reason", *(column for column, _ in layout.kept)]
    with (
        pq.ParquetWriter(
            target, converter.schema, use_dictionary=short, write_statistics=short, write_page_checksum=True
        ) as writer,
        ThreadPoolExecutor(1) as thread,
    ):
        # With workers, use no thread: this process is idle anyway, and forking with threads is unsafe.
        groups = _RowGroups(writer, thread if log.jobs == 1 else None)
        yield Job(partial(make_rows, layout, partial(ArrowWriter, converter)), groups.add)
        groups.flush()
        groups.wait()


class _RowGroups:
    """Gathers record batches into row groups. With a thread, it writes one while the next is parsed."""

    def __init__(self, writer: Any, thread: ThreadPoolExecutor | None) -> None:
        self.writer = writer
        self.thread = thread
        self.writing: Future[None] | None = None
        self.held: list[pa.RecordBatch] = []
        self.size = 0

    def add(self, batch: pa.RecordBatch) -> None:
        self.held.append(batch)
        self.size += batch.nbytes
        if self.size >= _ROW_GROUP_SIZE:
            self.flush()

    def flush(self) -> None:
        if not self.held:
            return
        group = pa.Table.from_batches(self.held)
        self.held, self.size = [], 0
        self.wait()
        if self.thread:
            self.writing = self.thread.submit(self.writer.write_table, group)
        else:
            self.writer.write_table(group)

    def wait(self) -> None:
        if self.writing:
            self.writing.result()


def _input_schemas(paths: list[str]) -> list[pa.Schema]:
    if all(path != STDIN and os.path.isfile(path) for path in paths):
        with suppress(pa.ArrowException, OSError):
            return [pq.read_schema(path) for path in paths]
    return []
