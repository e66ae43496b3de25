"""A pandas frame as records. Arrow would give all its dicts the same keys, and make floats of ints."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from sxml.batch.readers.arrow_values import ArrowBlock, pa, without_padding


def is_frame(table: object) -> bool:
    return hasattr(table, "iloc") and hasattr(table, "columns")


def with_index(frame: Any, wanted: Collection[str]) -> Any:
    """A level of the index that is asked for becomes a column. One without a name is called "index"."""
    for level, name in enumerate(frame.index.names):
        name = "index" if name is None and frame.index.nlevels == 1 else name
        if name in wanted and name not in frame.columns:
            frame = frame.assign(**{name: frame.index.get_level_values(level)})
    return frame


class PandasRecords:
    """The frame's rows. `schema` has the columns that Arrow holds exactly; the rest stay Python objects."""

    def __init__(self, frame: Any, names: list[Any]) -> None:
        self.length = len(frame)
        self.objects: dict[str, list[Any]] = {}
        typed = {}
        for name in names:
            column = frame[name]
            values = _objects(column) if column.dtype == object else None
            if values is None or not any(map(_has_dict, values)):
                with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
                    typed[str(name)] = pa.array(column if values is None else values, from_pandas=True)
                    if values is None or _are_same(values, typed[str(name)].to_pylist()):
                        continue
            typed.pop(str(name), None)
            self.objects[str(name)] = _objects(column) if values is None else values
        self.table = pa.table(typed)
        self.schema = self.table.schema

    def runs(self, size: int) -> Iterator[list[Any]]:
        for start in range(0, self.length, size):
            count = min(size, self.length - start)
            batches = self.table.slice(start, count).to_batches() if self.schema else []
            records = [record for batch in batches for record in ArrowBlock(batch).load()]
            records = records or [{} for _ in range(count)]
            for name, values in self.objects.items():
                for record, value in zip(records, values[start : start + count], strict=True):
                    if isinstance(record, dict):
                        record[name] = value
            yield records


def _objects(column: Any) -> list[Any]:
    return [None if absent else _plain(value) for value, absent in zip(column, column.isna(), strict=True)]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if type(value).__module__ != "numpy":
        return value
    # pandas turns an Arrow list into an array of objects, whose structs still have Arrow's padding.
    return without_padding(_plain(value.tolist())) if value.dtype == object else value.tolist()


def _has_dict(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_has_dict, value)))


def _are_same(one: object, other: object) -> bool:
    """As `==`, but 1 is not 1.0."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_are_same, one, other))
    return isinstance(one, int) == isinstance(other, int) and one == other
