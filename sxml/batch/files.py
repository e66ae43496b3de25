"""From log files to rows: what `sxml parse` does."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, BinaryIO, Unpack, cast

from sxml.batch.log_input import Files, LogInput, RunOptions, StrPath
from sxml.batch.outputs import targets as outputs
from sxml.batch.outputs._json_writer import JsonWriter
from sxml.batch.readers import blocks
from sxml.batch.readers.compression import compress
from sxml.batch.rows.layout import Layout, RowOptions
from sxml.batch.rows.summary import Summary
from sxml.batch.workers import Job
from sxml.config import SxmlConfig


class Options(RowOptions, RunOptions, total=False):
    pass


def prepare(files: Files, config: SxmlConfig | None, options: Options) -> tuple[Layout, LogInput]:
    running = {name: value for name, value in options.items() if name in RunOptions.__annotations__}
    others = {name: value for name, value in options.items() if name not in running}
    layout = Layout(config, **cast(RowOptions, others))
    source = LogInput(files, layout.finder, **cast(RunOptions, running))
    layout.shows_file = len(source.paths) > 1
    return layout, source


def read_rows(
    files: Files, config: SxmlConfig | None = None, **options: Unpack[Options]
) -> Iterator[dict[str, Any]]:
    """The rows that `parse_files` would write, as dicts. By default no workers are started."""
    layout, source = prepare(files, config, {"jobs": 1, **options})
    source.check()
    return (row for rows in source.run(Job(partial(_as_dicts, layout))) for row in rows)


def parse_files(
    files: Files, config: SxmlConfig | None = None, *, output: StrPath | BinaryIO, **options: Unpack[Options]
) -> Summary:
    """Write a row for each model text in `files`, in order.

    `output` is a binary file, "-" for standard output, or a path, whose suffix chooses the format.
    """
    layout, source = prepare(files, config, options)
    kind = compression = None
    if isinstance(output, str | os.PathLike):
        output = os.fspath(output)
        kind, compression = outputs.output_kind(output)
        outputs.refuse_overwriting(output, source.paths)
    source.check(layout.named_fields)
    summary = Summary()
    with ExitStack() as stack:
        target = _open_target(output, stack)
        if kind == "parquet":
            from sxml.batch.outputs.parquet import parquet_job

            if options.get("jobs") is None and not layout.messages:
                source.jobs = max(source.jobs - 1, 1)  # Writing takes a core, and a worker much memory.
            job = stack.enter_context(parquet_job(layout, source, target))
        else:
            shared = isinstance(target, str | int)
            write = partial(outputs.append, target) if isinstance(target, str | int) else _flushing(target)
            job = Job(partial(_as_json_lines, layout, compression), write, workers_write=shared)
        for report in stack.enter_context(closing(source.run(job))):
            summary.add(report)
        if compression and job.write and not summary.rows:
            job.write(compress(b"", compression))
    summary.notes = source.notes
    return summary


def _open_target(output: str | BinaryIO, stack: ExitStack) -> str | int | BinaryIO:
    """A path or a descriptor if workers can write to it themselves."""
    if not isinstance(output, str):
        return output
    if output != outputs.STDOUT:
        if outputs.is_special(output):
            return stack.enter_context(open(output, "wb"))
        return stack.enter_context(outputs.atomic_file(output))
    sys.stdout.flush()
    try:
        inherited = os.name == "posix" and sys.stdout.fileno() == 1
    except io.UnsupportedOperation:
        inherited = False
    return 1 if inherited else sys.stdout.buffer


def _flushing(file: BinaryIO) -> Callable[[bytes], None]:
    def write(data: bytes) -> None:
        file.write(data)
        file.flush()

    return write


def _as_dicts(layout: Layout, records: list[Any], file: str, line: int) -> tuple[None, list[dict[str, Any]]]:
    return None, layout.rows(records, file, line)[0]


def _as_json_lines(
    layout: Layout, compression: str | None, records: list[Any], file: str, line: int
) -> tuple[bytes | bytearray, Summary]:
    writer = JsonWriter(2 * blocks.BLOCK_SIZE)
    summary = layout.write(records, file, line, writer)
    return compress(writer.finish(), compression), summary
