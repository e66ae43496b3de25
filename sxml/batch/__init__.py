"""Parse finished texts in bulk: lists of them, log files, and Arrow tables."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from itertools import repeat
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sxml.batch.arrow import parse_table
    from sxml.batch.pipeline import parse_files, read_rows
    from sxml.batch.problems import BatchError
    from sxml.batch.ray import parse_dataset
    from sxml.batch.stats import file_stats
    from sxml.batch.summary import Summary
    from sxml.config import SxmlConfig
    from sxml.events._events import ParseResult

# Loaded on first use: some need an extra, and the command should start quickly.
_HOMES = {
    "BatchError": "problems",
    "Summary": "summary",
    "file_stats": "stats",
    "parse_dataset": "ray",
    "parse_files": "pipeline",
    "parse_table": "arrow",
    "read_rows": "pipeline",
}
__all__ = [
    "BatchError",
    "Summary",
    "file_stats",
    "parse_dataset",
    "parse_files",
    "parse_many",
    "parse_table",
    "read_rows",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sxml.batch' has no attribute {name!r}")
    return getattr(import_module(f"sxml.batch.{_HOMES[name]}"), name)


def parse_many(
    texts: Iterable[str], config: SxmlConfig, *, finish_reasons: Iterable[str | None] | None = None
) -> list[ParseResult]:
    """`config.parse` for each text, or for the model's turns in a transcript or a stored response.

    One text cannot lose the others: where `parse` would raise, the result has the events before the fault,
    and the error is the last of its `errors`.
    """
    from sxml.batch.many import parse_one

    if isinstance(texts, str | bytes):
        raise TypeError("texts is a list of texts; for one text, call config.parse(text)")
    pairs = zip(texts, repeat(None)) if finish_reasons is None else zip(texts, finish_reasons, strict=True)
    return [parse_one(config, text, reason) for text, reason in pairs]
