"""Counts of rows and errors. Each block has its own, and a run adds them up."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple


class Place(NamedTuple):
    file: str
    line: int
    message: str


class Summary:
    """`unreadable` counts error rows by kind, and `first_unreadable` has the first of each.

    `broken` counts the texts in which the model broke the format, and `format_errors` does so by kind.
    """

    def __init__(self) -> None:
        self.rows = 0
        self.broken = 0
        self.format_errors: Counter[str] = Counter()
        self.unreadable: Counter[str] = Counter()
        self.first_unreadable: dict[str, Place] = {}
        self.notes: list[str] = []

    @property
    def clean(self) -> bool:
        """Every record could be read, whatever the model wrote in it."""
        return not self.unreadable

    def count_unreadable(self, kind: str, file: str, line: int, message: str) -> None:
        self.unreadable[kind] += 1
        self.first_unreadable.setdefault(kind, Place(file, line, message))

    def add(self, later: Summary) -> None:
        self.rows += later.rows
        self.broken += later.broken
        self.format_errors.update(later.format_errors)
        self.unreadable.update(later.unreadable)
        for kind, place in later.first_unreadable.items():
            self.first_unreadable.setdefault(kind, place)

    def __repr__(self) -> str:
        return f"Summary(rows={self.rows}, broken={self.broken}, unreadable={dict(self.unreadable)})"
