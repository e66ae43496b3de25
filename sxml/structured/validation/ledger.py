"""Run each of the user's validators once, although a value is validated when it ends and again in the whole.

Each run is written in a ledger. When Pydantic comes to the same validator with the same input again, it gets
that outcome. Wherever there is doubt, the validator simply runs.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import wraps
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

NOT_SCHEMAS = ("metadata", "serialization", "default", "expected", "members", "custom_error_context")

_RECORDED = ("function-before", "function-after", "function-plain")  # a wrap validator runs others inside it
_IMMUTABLE = (float, Decimal, date, time, timedelta, UUID, Enum, PurePath)
_active: ContextVar[Ledger | None] = ContextVar("sxml_ledger", default=None)


class _Entry(NamedTuple):
    function: Callable[..., Any]
    input: Hashable  # a fingerprint
    result: Any
    result_then: Hashable  # its fingerprint, since a validator further out may change it
    error: BaseException | None


class Ledger:
    def __init__(self) -> None:
        self.entries: list[_Entry] = []
        self._earlier: dict[object, dict[Hashable, deque[_Entry]]] = {}  # by function and input
        self._is_last = False

    def validate(self, validator: Any, text: str | bytes, since: int, is_last: bool = False) -> Any:
        """Validate a value whose parts made the entries from `since` on. Each of those is used once."""
        self._earlier, self._is_last = {}, is_last
        for entry in self.entries[since:]:
            self._earlier.setdefault(entry.function, {}).setdefault(entry.input, deque()).append(entry)
        del self.entries[since:]
        token = _active.set(self)
        try:
            return validator.validate_json(text)
        finally:
            _active.reset(token)

    def run(self, function: Callable[..., Any], value: Any, *info: Any) -> Any:
        earlier = self._earlier.get(function, {})
        context = [(getattr(one, "data", None), getattr(one, "field_name", None)) for one in info]
        if (self._is_last and not earlier) or (key := _fingerprint((value, *context))) is None:
            return function(value, *info)
        entry = earlier[key].popleft() if earlier.get(key) else None
        if entry is None or entry.result_then is None or entry.result_then != _fingerprint(entry.result):
            try:
                result, error = function(value, *info), None
            except (ValueError, AssertionError) as raised:
                result, error = None, raised
            entry = _Entry(function, key, result, _fingerprint(result), error)
        self.entries.append(entry)
        if entry.error is not None:
            raise entry.error
        return entry.result


def rewritten(schema: Any, change: Callable[[dict[str, Any]], object]) -> Any:
    """A copy of a core schema. `change` may alter each node of the copy."""
    if type(schema) in (list, tuple):
        return type(schema)(rewritten(part, change) for part in schema)
    if type(schema) is not dict:
        return schema
    is_node = isinstance(schema.get("type"), str)
    copy = {
        key: part if is_node and key in (*NOT_SCHEMAS, "config") else rewritten(part, change)
        for key, part in schema.items()
    }
    if is_node:
        change(copy)
    return copy


def record(node: dict[str, Any]) -> bool:
    """If this node of a core schema runs one of the user's validators, make that use the active ledger."""
    if node["type"] not in _RECORDED or not _is_users(function := node["function"]["function"]):
        return False
    node["function"]["function"] = _through_ledger(function)
    return True


def _is_users(function: object) -> bool:
    module = getattr(function, "__module__", None) or "pydantic"
    is_named = hasattr(function, "__name__") and isinstance(function, Hashable)  # errors quote the name
    return is_named and module.partition(".")[0] not in ("pydantic", "pydantic_core")


def _through_ledger(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function, updated=())
    def validator(value: Any, *info: Any) -> Any:
        ledger = _active.get()
        return function(value, *info) if ledger is None else ledger.run(function, value, *info)

    return validator


def _fingerprint(value: Any) -> Hashable:
    """Equal only for values that no validator could tell apart; None where that cannot be known."""
    try:
        return _frozen(value)
    except (TypeError, AttributeError, RecursionError):
        return None


def _frozen(value: Any) -> tuple[Any, ...]:
    kind = type(value)
    if value is None or kind in (str, int, bool, bytes):
        return kind, value
    if kind in (list, tuple, set, frozenset):
        return kind, *map(_frozen, value)
    if kind is dict:
        return kind, *map(_frozen, value), *map(_frozen, value.values())
    if isinstance(value, _IMMUTABLE):
        return kind, repr(value)
    if is_dataclass(value):
        return kind, *(_frozen(getattr(value, field.name)) for field in fields(value))
    state = vars(value), value.__pydantic_extra__, value.__pydantic_private__  # or it is not a model
    return kind, frozenset(value.__pydantic_fields_set__), _frozen(state)
