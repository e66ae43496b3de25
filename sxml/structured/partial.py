"""`Partial`: one moment of an object that is arriving. It costs nothing until its value is read."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from sxml.structured._history import History
from sxml.structured.validation.checker import FieldError

T = TypeVar("T")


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
