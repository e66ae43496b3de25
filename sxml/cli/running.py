"""What `parse` and `stats` do around a run: the progress bar, the ways it can end, and the summary."""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from sxml.batch.exceptions import BatchError
from sxml.batch.readers.any_file import STDIN
from sxml.batch.rows.summary import Summary
from sxml.cli.terminal import harmless

UNREADABLE_RECORDS = 1
STOPPED = 2


class Stopped(click.ClickException):
    exit_code = STOPPED


def input_files(files: Sequence[str]) -> Sequence[str]:
    if not files and sys.stdin.isatty():
        raise click.UsageError("name a FILE, or pipe one in")
    return files or [STDIN]


class ProgressBar:
    """It appears only once a run has lasted a moment, so short ones do not pay for loading `rich`."""

    def __init__(self) -> None:
        self.due = time.monotonic() + 0.3
        self.bar: Any = None

    def __call__(self, done: int, total: int | None) -> None:
        if time.monotonic() < self.due:
            return
        self.due = time.monotonic() + 0.1
        if self.bar is None:
            from rich import progress
            from rich.console import Console

            columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
            # No thread to refresh it: workers may yet be forked.
            self.bar = progress.Progress(
                *columns,
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self.task = self.bar.add_task("", total=total)
            self.bar.start()
        self.bar.update(self.task, completed=done, refresh=True)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.stop()


@contextmanager
def running(show_progress: bool) -> Iterator[ProgressBar | None]:
    bar = ProgressBar() if show_progress and sys.stderr.isatty() else None
    # Leaving by an exception removes the unfinished output.
    stop_signals = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    stop_signals = [number for number in stop_signals if signal.getsignal(number) == signal.SIG_DFL]
    for number in stop_signals:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    # pyarrow's own allocator holds on to tens of megabytes in each process.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.freeze()  # Collections, the one at exit too, need not visit all that was imported.
    try:
        yield bar
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it at exit.
        sys.exit(0)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (BatchError, OSError) as error:
        raise Stopped(harmless(str(error))) from None
    except click.ClickException:
        raise
    except Exception:  # such as a handler's. Python's own status, 1, would say that the run finished.
        import traceback

        click.echo(harmless(traceback.format_exc()), err=True, nl=False)
        sys.exit(STOPPED)
    finally:
        for number in stop_signals:
            signal.signal(number, signal.SIG_DFL)
        if bar:
            bar.close()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def by_kind(counts: Counter[str]) -> str:
    return ", ".join(
        f"{count:,} {kind}" for kind, count in sorted(counts.items(), key=lambda one: (-one[1], one[0]))
    )


def unreadable_lines(summary: Summary) -> list[str]:
    places = summary.first_unreadable.values()
    return [f"  {place.file}:{place.line}: {place.message}" for place in places] + summary.notes
