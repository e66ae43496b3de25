"""Where rows go. A file gets its name only once it is whole."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from sxml.batch.exceptions import BatchError
from sxml.batch.readers.any_file import STDIN
from sxml.batch.readers.formats import kind_of_name

STDOUT = "-"
# JSON Lines under one of these names would only look like a damaged file.
_NOT_WRITTEN = (".arrow", ".feather", ".xls", ".xlsx", ".bz2", ".xz", ".zip", ".tar", ".db", ".sqlite")


def output_kind(path: str) -> tuple[str | None, str | None]:
    """The format and the compression that its name asks for."""
    kind, compression = kind_of_name(path)
    is_foreign = kind == "csv" or (kind == "parquet" and compression) or path.lower().endswith(_NOT_WRITTEN)
    if is_foreign or not os.path.basename(path) or os.path.isdir(path):
        raise BatchError(f"cannot write {path}: name a .jsonl, .jsonl.gz, .jsonl.zst or .parquet file")
    return kind, compression


def refuse_overwriting(output: str, inputs: Sequence[str]) -> None:
    try:
        target = os.fstat(sys.stdout.fileno()) if output == STDOUT else os.stat(output)
    except OSError:
        return
    for path in inputs if stat.S_ISREG(target.st_mode) else ():
        with suppress(OSError):
            if os.path.samestat(target, os.fstat(sys.stdin.fileno()) if path == STDIN else os.stat(path)):
                raise BatchError(f"the output is also an input ({path}); write to another file")


def is_special(path: str) -> bool:
    """A device or a named pipe, which is written in place."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def atomic_file(path: str) -> Iterator[str]:
    """Give the path of an empty file, which becomes `path` if all goes well, and is removed if not."""
    folder, name = os.path.split(os.path.realpath(path))
    draft = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        open(draft, "xb").close()
    except OSError as error:
        raise BatchError(f"cannot write {path}: {error.strerror}") from None
    try:
        with suppress(FileNotFoundError):
            os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode) | stat.S_IWUSR)
        yield draft
        os.replace(draft, os.path.join(folder, name))
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def append(target: str | int, data: bytes) -> None:
    """Add to a file, or to an open descriptor. Any process can, since nothing stays buffered."""
    with open(target, "ab" if isinstance(target, str) else "wb", closefd=isinstance(target, str)) as file:
        file.write(data)
