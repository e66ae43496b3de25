"""Undo what Arrow's types do to the JSON objects of a call."""

from __future__ import annotations

from typing import Any

# Under these keys are a call's arguments or a tool's schema, whose own keys differ from row to row.
_FREE_FORM = {"arguments", "args", "input", "parameters", "input_schema"}


def has_free_form(kind: Any) -> bool:
    """Whether a type keeps such an object as a struct or a map, and not as JSON text."""
    fields = [kind.field(at) for at in range(kind.num_fields)]
    return any((one.name in _FREE_FORM and one.type.num_fields) or has_free_form(one.type) for one in fields)


def without_padding(value: Any, is_free_form: bool = False) -> Any:
    """A struct has the keys of all rows, with null for those that this one lacks. A map comes as pairs."""
    if isinstance(value, dict):
        return {
            key: without_padding(item, is_free_form or key in _FREE_FORM)
            for key, item in value.items()
            if item is not None or not is_free_form
        }
    if not isinstance(value, list):
        return value
    if is_free_form and value and isinstance(value[0], tuple):
        return {key: without_padding(item, True) for key, item in value}
    return [without_padding(item, is_free_form) for item in value]
