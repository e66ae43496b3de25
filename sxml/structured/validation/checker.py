"""Validate each value of a JSON document as it is finished, for errors that arrive early.

A scalar is validated alone. For a container, only its keys and length are then checked, so nothing is
validated twice. A value that cannot be validated alone waits for its container, so that every early error is
one that the whole model would give too.
"""

import json
from typing import Any

from sxml.json.paths import Path
from sxml.structured.validation.ledger import Ledger
from sxml.structured.validation.shapes import LONG_TEXT, Shape, pydantic_core

FieldError = dict[str, Any]  # as Pydantic gives it: type, loc, msg, input

MAX_LISTED_ERRORS = 100_000
MAX_EARLY_ERRORS = 1000


def to_json(value: Any) -> str | bytes:
    """Values are validated as JSON, where a strict model takes a string for a date and a list for a tuple."""
    try:
        return pydantic_core().to_json(value)  # type: ignore[no-any-return]
    except ValueError:  # a lone surrogate or great depth, which the validator will report
        return json.dumps(value)


def errors_of(error: Any, loc: Path = ()) -> list[FieldError]:
    if (count := error.error_count()) > MAX_LISTED_ERRORS:  # a list of them all could take gigabytes
        message = f"{count:,} values are invalid"
        return [{"type": "too_many_errors", "loc": loc, "msg": message, "input": None}]
    return [{**one, "loc": (*loc, *one["loc"])} for one in error.errors(include_url=False)]


class _Container:
    """An object or array that is still open."""

    def __init__(self, shape: Shape | None, loc: Path, first_key: str | int, since: int) -> None:
        self.since = since  # its first entry in the ledger
        self.shape = shape  # validates the container; None if that has to wait
        self.own_loc = loc
        self.loc = loc  # of its parts, which for Pydantic includes a union's tag
        self.keys: dict[str, str] = {}  # the key that gave each field its value
        self.failed: set[str | int] = set()  # the keys whose values have errors
        self.has_tag = False
        self.skipped = False  # a part could not be judged alone
        self.revalidated = False  # a part was validated a second time, for a rule
        self.inside: Shape | None = None  # gives the shapes of its parts; None if they have to wait
        kinds = ("list",) if isinstance(first_key, int) else ("record", "dict")
        if shape is not None and not shape.rewrites and shape.kind in kinds:
            self.inside = shape


class FieldChecker:
    def __init__(self, root: Shape) -> None:
        self.errors: tuple[FieldError, ...] = ()
        self._root = root
        self._open: list[_Container] = []
        self._invalid = pydantic_core().ValidationError
        self._ledger = Ledger()
        self._entries = self._ledger.entries
        self._whole = root.ledger_validator

    def validate_whole(self, adapter: Any, text: str | bytes) -> Any:
        if not self._entries:
            return adapter.validate_json(text)
        return self._ledger.validate(self._whole, text, 0, is_last=True)

    def finished(self, value: Any, path: Path) -> None:
        """The parser calls this for every value below the root, inner values first."""
        opened, depth = self._open, len(path)
        if len(opened) > depth:
            return self._close(opened.pop(), value)
        if not opened:
            opened.append(_Container(self._root.alone, (), path[0], 0))
        while len(opened) < depth:
            parent, key = opened[-1], path[len(opened) - 1]
            shape = self._enter(parent, key)
            opened.append(_Container(shape, (*parent.loc, key), path[len(opened)], len(self._entries)))
        parent, key = opened[-1], path[-1]
        if parent.shape is not None and key in parent.shape.tag_keys and not parent.shape.rewrites:
            return self._choose(parent, parent.shape, value)
        if (shape := self._enter(parent, key)) is not None:
            try:
                self._validate(shape, value, len(self._entries))
            except self._invalid as error:
                self._report(key, errors_of(error, (*parent.loc, key)))
        else:
            self._refuse_extra(parent, key, value)
        return None

    def _validate(self, shape: Shape, value: Any, since: int) -> None:
        text = to_json(value)
        validator = (len(text) > LONG_TEXT and shape.sparing_validator(text)) or shape.validator
        if self._whole is None:
            validator.validate_json(text)
        else:
            self._ledger.validate(validator, text, since)

    def _enter(self, parent: _Container, key: Any) -> Shape | None:
        """The shape that judges the value under this key."""
        inside = parent.inside
        if inside is None:
            parent.skipped = True
            return None
        shape: Shape | None
        if inside.kind == "list":
            shape = inside.item(key)
        elif inside.kind == "record" and key in inside.by_key:
            shape, field = None, inside.by_key[key]
            if field is not None:
                earlier = parent.keys.get(field.name, key)
                if earlier != key and field.keys.index(earlier) < field.keys.index(key):
                    parent.skipped = True
                    return None
                parent.keys[field.name], shape = key, field.shape
                self._retract(parent, earlier)
        elif inside.kind == "dict" or inside.extra == "allow":
            shape = inside.values
            self._retract(parent, key)
        else:
            return None
        if shape is None or shape.alone is not shape:
            parent.skipped = True
        return shape and shape.alone

    def _choose(self, container: _Container, union: Shape, tag: Any) -> None:
        """The tag of a tagged union has arrived, so the fields after it can be judged."""
        member = union.by_tag.get(tag) if isinstance(tag, str) else None
        if container.has_tag:  # the tag is repeated, so wait and validate the whole union
            for key in list(container.failed):
                self._retract(container, key)
            container.inside, container.loc = None, container.own_loc
        elif member is not None and member.kind == "record" and not member.rewrites:
            container.inside, container.loc = member, (*container.loc, tag)
        container.has_tag = True

    def _close(self, container: _Container, value: Any) -> None:
        shape, inside, parent = container.shape, container.inside, self._open[-1]
        key = container.own_loc[-1]
        if container.failed:
            parent.failed.add(key)
        parent.revalidated |= container.revalidated
        if shape is None:
            return self._refuse_extra(parent, key, value)
        loc = container.own_loc
        try:
            if inside is None:
                self._validate(shape, value, container.since)
            elif (container.skipped or shape.has_rule or inside.has_rule) and not (
                container.failed or container.revalidated
            ):
                # A rule needs the validated parts. Rules further out wait for the end, to keep this linear.
                parent.revalidated = True
                self._validate(shape, value, container.since)
            elif inside.outline is not None and not (container.skipped and inside.kind != "record"):
                loc = container.loc
                self._check_outline(inside, value)
        except self._invalid as error:
            self._report(key, errors_of(error, loc))
        return None

    @staticmethod
    def _check_outline(shape: Shape, value: Any) -> None:
        if shape.kind == "record":
            shape.outline.validate_python(value)
        elif shape.kind == "dict":
            shape.outline.validate_json(to_json(dict.fromkeys(value)))
        elif shape.core["type"] not in ("set", "frozenset"):
            shape.outline.validate_python(value, strict=False)

    def _refuse_extra(self, parent: _Container, key: str | int, value: Any) -> None:
        inside = parent.inside
        if inside is None or inside.kind != "record" or inside.extra != "forbid" or key in inside.by_key:
            return
        if all(field.name != key for field in inside.fields):  # Pydantic's versions differ on an unused name
            self._retract(parent, key)
            error = {"type": "extra_forbidden", "loc": (*parent.loc, key), "input": value}
            self._report(key, [error | {"msg": "Extra inputs are not permitted"}])

    def _report(self, key: str | int, errors: list[FieldError]) -> None:
        self._open[-1].failed.add(key)
        if room := MAX_EARLY_ERRORS - len(self.errors):
            self.errors += tuple(errors[:room])

    def _retract(self, container: _Container, key: str | int) -> None:
        """A repeated key replaces its value, and with it that value's errors."""
        if key in container.failed:
            container.failed.remove(key)
            loc = (*container.loc, key)
            self.errors = tuple(error for error in self.errors if error["loc"][: len(loc)] != loc)
