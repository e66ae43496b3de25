"""Where a record states the finish reason of a text. `sxml.base.finish_reasons` knows its spellings."""

from __future__ import annotations

from collections.abc import Sequence

from sxml.base.finish_reasons import INCOMPLETE, REASON_KEYS, finish_reason_in
from sxml.batch.records.roles import is_earlier_turn
from sxml.batch.records.stored import decoded
from sxml.messages.spellings import Path, Record

_NOTES = ("metadata", "meta")  # where a program keeps what it knows about a reply
FINISH_KEYS = frozenset((*REASON_KEYS, *_NOTES, "stop_reasons", "status"))


def stated_reason(record: Record, index: int = 0) -> str | None:
    """A list of reasons runs parallel to a list of texts, in which this one has `index`."""
    if FINISH_KEYS.isdisjoint(record):
        return None
    own = {}
    for key in FINISH_KEYS.intersection(record):
        value = record[key]
        if isinstance(value, str) and (value := value.strip()).startswith(("{", "[")):  # as in CSV
            value = inner if isinstance(inner := decoded(value), dict | list) else value
        if isinstance(value, list):
            value = value[index] if index < len(value) else None
        own["stop_reason" if key == "stop_reasons" and value else key] = value
    reason = finish_reason_in(own)
    for key in _NOTES:
        if reason is None and isinstance(notes := own.get(key), dict):
            reason = finish_reason_in(notes)
    return reason or (INCOMPLETE if own.get("status") == "incomplete" else None)


def nearest_reason(parents: Sequence[object], path: Path) -> str | None:
    """For the text at `path`. `parents` are the values on the way to it, the record first."""
    for depth in reversed(range(len(parents))):
        parent = parents[depth]
        if not isinstance(parent, dict):
            if is_earlier_turn(parent, path[depth] if depth < len(path) else None):
                return None
        elif not FINISH_KEYS.isdisjoint(parent):
            index = next((step for step in path[depth:] if isinstance(step, int)), 0)
            if reason := stated_reason(parent, index):
                return reason
    return None
