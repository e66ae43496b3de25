"""Tell a file's format from its name and its first bytes."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from sxml.batch.readers.chunks import ReadFailure

FORMATS = ("jsonl", "json", "csv", "parquet", "text")

_COMPRESSION_SUFFIXES = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_FORMAT_SUFFIXES = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".txt": "text",
    ".md": "text",
}
# By their first bytes. Read as text, they would give rows of noise.
_NOT_READ = {
    rb"\xff\xfe|\xfe\xff": "UTF-16; save it as UTF-8",
    rb"BZh\d1AY&SY": "bzip2; pipe it through `bzip2 -dc`",
    rb"\xfd7zXZ\0": "xz; pipe it through `xz -dc`",
    rb"PK\x03\x04": "a zip archive or a workbook; unpack it, or save it as CSV",
    rb"(?s).{257}ustar *\0": "a tar archive; unpack it",
    rb"ARROW1\0|\xff\xff\xff\xff": "Arrow IPC; save it as Parquet",
}


def refuse_foreign(head: bytes) -> None:
    for magic, what in _NOT_READ.items():
        if re.match(magic, head):
            raise ReadFailure("unreadable_file", f"the file is {what}")


def kind_of_name(path: str) -> tuple[str | None, str | None]:
    """The format and the compression that a file's name stands for."""
    stem, suffix = os.path.splitext(path.lower())
    if compression := _COMPRESSION_SUFFIXES.get(suffix):
        suffix = os.path.splitext(stem)[1]
    return _FORMAT_SUFFIXES.get(suffix), compression


def detect_format(path: str, head: bytes, has_field: bool, named_keys: Sequence[str]) -> str:
    named, _ = kind_of_name(path)
    if head.startswith(b"PAR1") or named == "parquet":
        return "parquet"
    if named == "csv" or (named == "text" and not has_field):
        return named
    # JSON files are often misnamed, so their first two lines decide.
    first, second, *_ = [line.rstrip() for line in head.lstrip().split(b"\n", 2)] + [b""]
    goes_on = first.endswith((b"{", b"[", b","))
    if re.match(rb'\s*\[\s*[\[\]{"]', head):
        return "jsonl" if second.startswith((b"[", b"{")) and not goes_on else "json"
    if re.match(rb'\s*\{\s*["}]', head):
        return "json" if goes_on and re.match(rb'\s*"|\s+[{\[]|}', second) else "jsonl"
    # A log may start with a line that is no record.
    if named in ("json", "jsonl"):
        return "json" if second in (b"[", b"{") and named == "json" else "jsonl"
    if 2 * head.count(b'\n{"') >= max(head.strip().count(b"\n") + 1, 2):
        return "jsonl"
    if not has_field:
        return "text"
    header = first.decode(errors="replace").casefold()
    is_table = second[:1] != b"{" and any(key.casefold() in header for key in named_keys)
    return "csv" if is_table else "jsonl"
