"""`Partial`: one moment of an object that is arriving. It costs nothing until its value is read."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from threading import Lock
from typing import Any, Generic, TypeVar

from sxml.errors import SxmlError
from sxml.json import JsonParser
from sxml.structured._snapshots import Snapshots
from sxml.structured.checker import FieldError

T = TypeVar("T")


class History:
    """The pieces of one JSON text, and its value after any number of them.

    It has a parser of its own, so that nothing a reader does to a value can reach the validation.
    """

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._parser = JsonParser()
        self._snapshots = Snapshots()
        self._parsed = 0
        self._lock = Lock()

    def value_after(self, count: int) -> Any:
        with self._lock:
            if count < self._parsed:
                self._parser.reset()
                self._parsed = 0
            text, self._parsed = "".join(self.pieces[self._parsed : count]), count
            with suppress(SxmlError):  # the value stays as it was before the fault
                self._parser.write(text)
            return self._snapshots.take(self._parser)


class Partial(Generic[T]):
    """The object so far. Later input does not change it.

    `complete` is true on the last partial, unless the reply was cut off or holds no JSON. `object` is the
    validated instance: only there, and only if there are no `errors`.
    """

    __slots__ = ("_count", "_errors", "_history", "_value", "complete", "object")

    def __init__(
        self,
        value: Any = None,
        errors: Sequence[FieldError] = (),
        complete: bool = False,
        object: T | None = None,
        _history: History | None = None,
        _count: int = 0,
    ) -> None:
        self._value = value
        self._errors = errors
        self.complete = complete
        self.object = object
        self._history = _history
        self._count = _count

    @property
    def value(self) -> Any:
        """Plain JSON data. Other partials share its finished parts, so change only a copy."""
        if (history := self._history) is not None:
            self._value, self._history = history.value_after(self._count), None
        return self._value

    @property
    def errors(self) -> list[FieldError]:
        """The faults of the finished fields, as Pydantic gives them: `loc`, `msg`, `type` and `input`."""
        return list(self._errors)

    def __reduce__(self) -> tuple[Any, ...]:
        return Partial, (self.value, self.errors, self.complete, self.object)

    def __repr__(self) -> str:
        state = f"errors={self.errors!r}, complete={self.complete}, object={self.object!r}"
        return f"Partial({self.value!r}, {state})"
