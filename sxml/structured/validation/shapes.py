"""A Pydantic type as a tree of the values inside it, each of which can be validated alone.

The tree is read from Pydantic's core schema, where constraints, aliases, validators and config are already
resolved. It is built on demand, so a recursive model is no special case.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from sxml.base.loading import require
from sxml.structured.validation.ledger import NOT_SCHEMAS, record, rewritten

Schema = dict[str, Any]
Kind = Literal["record", "list", "dict", "union", "any", "scalar"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("model-fields", "typed-dict", "dataclass-args"), "record"),
    **dict.fromkeys(("list", "set", "frozenset", "tuple", "deque", "generator"), "list"),
    **dict.fromkeys(("dict", "frozendict", "ordered-dict", "counter"), "dict"),
    **dict.fromkeys(("union", "tagged-union"), "union"),
    **dict.fromkeys(("any", "function-plain"), "any"),
}
_CLASSES = ("model", "dataclass", "typed-dict")
_REWRITERS = ("function-before", "function-wrap", "custom-error", "chain")
_WRAPPERS = ("model", "dataclass", "default", "nullable", "function-after", *_REWRITERS)
_LENGTHS = ("min_length", "max_length")
_ANYTHING = {"type": "any"}
_MOST_FAULTS = 1_000_000  # Pydantic keeps about 400 bytes for each
LONG_TEXT = 3000  # a shorter text has too few objects to reach that


class ModelField(NamedTuple):
    """`keys` are those that can hold its value, best first. `roots` are where its alias paths start."""

    name: str
    keys: tuple[str, ...]
    roots: tuple[str, ...]
    shape: Shape


@cache
def pydantic_core() -> Any:
    return require("pydantic_core", "pydantic")


def adapter_of(model: Any) -> Any:
    """The `TypeAdapter` of a model, or of any other type that Pydantic validates."""
    pydantic = require("pydantic", "pydantic")
    if isinstance(model, pydantic.TypeAdapter):
        return model
    if model is None or isinstance(model, str | dict | list | pydantic.BaseModel):
        raise TypeError(f"the model is a Pydantic model class or a type such as list[Item], not {model!r}")
    try:
        hash(model)
    except TypeError:
        return pydantic.TypeAdapter(model)
    return _cached_adapter(model, repr(model))  # unions are equal in any order, but do not validate alike


@lru_cache(maxsize=256)
def _cached_adapter(model: Any, spelling: str) -> Any:
    if hasattr(model, "model_rebuild"):
        model.model_rebuild()  # raises if a forward reference is still undefined
    adapter = require("pydantic", "pydantic").TypeAdapter(model)
    adapter.rebuild()
    return adapter


@lru_cache(maxsize=256)
def shape_of(adapter: Any) -> Shape:
    family = _Family()
    schema = rewritten(adapter.core_schema, family.take_in)
    if schema["type"] == "definitions":
        family.definitions = {entry["ref"]: entry for entry in schema["definitions"]}
        schema = schema["schema"]
    # An adapter's own config is not part of its schema. A model's is.
    config = dict(getattr(adapter, "_config", None) or {})
    return family.shape(schema, config)


class _Family:
    """All the shapes of one type, and what they share. A recursive type reuses its shapes."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self.has_validators = False  # of the user's own
        self.field_count = 0
        self._shapes: dict[tuple[int, int], Shape] = {}

    def take_in(self, node: Schema) -> None:
        self.has_validators |= record(node)
        self.field_count += node["type"].endswith("-field")

    def shape(self, schema: Schema, config: Schema) -> Shape:
        key = id(schema), id(config)
        return self._shapes.get(key) or self._shapes.setdefault(key, Shape(schema, config, self))

    def validator(self, schema: Schema, config: Schema, fail_fast: bool = False) -> Any:
        if self.definitions:
            schema = {"type": "definitions", "schema": schema, "definitions": [*self.definitions.values()]}
        build = pydantic_core().SchemaValidator
        if fail_fast:
            schema = rewritten(schema, _fail_fast)
        if self.has_validators or fail_fast:  # a model's ready-made validator would bypass our changes
            with suppress(TypeError):  # older versions have no such option
                return build(schema, config, _use_prebuilt=False)
        return build(schema, config)


def _fail_fast(node: Schema) -> None:
    if _KINDS.get(node["type"]) in ("list", "dict"):
        node["fail_fast"] = True


class Shape:
    """One place in a type. `core` is its schema without the wrappers, whose effects the flags record."""

    def __init__(self, schema: Schema, config: Schema, family: _Family) -> None:
        self._schema, self._config, self._family = schema, config, family
        self.nullable = False
        self.rewrites = False  # a validator may change the input first, so the parts cannot be checked alone
        self.has_rule = False  # a validator checks the value after its parts
        while True:
            kind = schema["type"]
            if kind in _CLASSES:
                config = schema.get("config", config)
            self.nullable |= kind == "nullable"
            self.has_rule |= kind == "function-after" or bool(schema.get("post_init"))
            self.rewrites |= kind in _REWRITERS or bool(schema.get("custom_init"))
            self.rewrites |= schema.get("on_error", "raise") != "raise"
            if kind == "definition-ref":
                schema = family.definitions[schema["schema_ref"]]
            elif kind == "json-or-python":
                schema = schema["json_schema"]
            elif kind == "lax-or-strict":
                self.rewrites = True
                schema = schema["lax_schema"]
            elif kind == "chain":
                schema = schema["steps"][0]
            elif kind in _WRAPPERS:
                schema = schema["schema"]
            else:
                break
        self.core, self._inner_config = schema, config
        self.kind = _KINDS.get(kind, "scalar")
        self.rewrites |= kind == "generator"  # its items are validated only when they are read
        # Equal items of a set count as one, so only the real items tell its length.
        self.has_rule |= kind in ("set", "frozenset") and not schema.keys().isdisjoint(_LENGTHS)

    @cached_property
    def fields(self) -> list[ModelField]:
        config = self._inner_config
        by_name = config.get("validate_by_name") or config.get("populate_by_name")
        found = []
        for name, field in self._declared.items():
            alias = field.get("validation_alias") if config.get("validate_by_alias", True) else None
            paths = [[alias]] if isinstance(alias, str) else alias or []
            paths = paths if not paths or isinstance(paths[0], list) else [paths]
            paths = [*paths, [name]] if by_name or not paths else paths
            keys = tuple(dict.fromkeys(path[0] for path in paths if len(path) == 1))
            roots = tuple(path[0] for path in paths if len(path) > 1)
            found.append(ModelField(name, keys, roots, self._part(field["schema"])))
        return found

    @cached_property
    def by_key(self) -> dict[str, ModelField | None]:
        """The field of each key. None for a key that several fields share, or that starts an alias path."""
        found: dict[str, ModelField | None] = {}
        for field in self.fields:
            for key in field.keys:
                found[key] = None if key in found or field.roots else field
            found.update(dict.fromkeys(field.roots))
        return found

    @cached_property
    def extra(self) -> str:
        """What a record does with other keys: "ignore", "forbid" or "allow"."""
        default = self._inner_config.get("extra_fields_behavior", "ignore")
        return str(self.core.get("extra_behavior") or default)

    @cached_property
    def values(self) -> Shape:
        """The values of a dict, or those of a record's other keys."""
        return self._part(self.core.get("values_schema") or self.core.get("extras_schema"))

    @cached_property
    def _items(self) -> list[Shape]:
        items = self.core.get("items_schema")
        return [self._part(item) for item in (items if isinstance(items, list) else [items])]

    def item(self, index: int) -> Shape | None:
        """None where a tuple has no such place, or where it depends on the tuple's length."""
        items = self._items
        if self.core["type"] != "tuple":
            return items[0]
        if self.core.get("variadic_item_index") == len(items) - 1:
            return items[min(index, len(items) - 1)]
        return items[index] if index < self.core.get("variadic_item_index", len(items)) else None

    @cached_property
    def choices(self) -> list[Shape]:
        if self.core["type"] == "tagged-union":
            return list(self.by_tag.values())
        return [self._part(one[0] if isinstance(one, tuple) else one) for one in self.core["choices"]]

    @cached_property
    def by_tag(self) -> dict[Any, Shape]:
        choices = self.core["choices"] if self.core["type"] == "tagged-union" else {}
        return {getattr(tag, "value", tag): self._part(schema) for tag, schema in choices.items()}

    @cached_property
    def tag_keys(self) -> tuple[str, ...]:
        """The discriminator's keys in a tagged union. Empty if the discriminator is a function."""
        source = self.core.get("discriminator")
        if isinstance(source, list):
            return tuple(path[0] for path in source if isinstance(path, list) and len(path) == 1)
        return (source,) if isinstance(source, str) else ()

    @cached_property
    def reads_siblings(self) -> bool:
        """Whether a validator in it takes `info`, and so may look at other fields of its record."""
        waiting: list[Any] = [self._schema]
        seen = set()
        while waiting:
            part = waiting.pop()
            if isinstance(part, list | tuple):
                waiting += part
            elif isinstance(part, dict) and id(part) not in seen:
                seen.add(id(part))
                kind = part.get("type")
                if kind == "with-info":
                    return True
                if kind == "definition-ref":
                    waiting.append(self._family.definitions[part["schema_ref"]])
                elif not isinstance(kind, str) or _KINDS.get(kind) != "record":
                    waiting += [value for key, value in part.items() if key not in NOT_SCHEMAS]
        return False

    @cached_property
    def alone(self) -> Shape | None:
        """This shape without the validators that read sibling fields. None if nothing is left."""
        schema = self._schema
        if schema.get("on_error", "raise") != "raise":
            return None
        if not self.reads_siblings:
            return self
        if schema["type"] not in ("default", "function-after", "nullable"):
            return None
        inner = self._family.shape(schema["schema"], self._config).alone
        if inner is None or schema["type"] != "nullable":
            return inner
        return self._family.shape({"type": "nullable", "schema": inner._schema}, self._config)

    @cached_property
    def validator(self) -> Any:
        return self._family.validator(self._schema, self._config)

    def sparing_validator(self, text: str | bytes) -> Any:
        """A validator that stops each list at its first bad item, if the text could have too many faults.

        Every `{}` costs a fault for each required field, so the size limit alone does not bound memory.
        """
        objects = text.count("{") if isinstance(text, str) else text.count(b"{")
        return self._fail_fast_validator if objects * self._family.field_count > _MOST_FAULTS else None

    @cached_property
    def _fail_fast_validator(self) -> Any:
        return self._family.validator(self._schema, self._config, fail_fast=True)

    @cached_property
    def ledger_validator(self) -> Any:
        """The root's validator, using the ledger. None if the type has no validators of the user's."""
        family = self._family
        return family.validator(self._schema, self._inner_config) if family.has_validators else None

    @cached_property
    def outline(self) -> Any:
        """A validator of a container's length and keys, but not its values. None if any will do."""
        core, config = self.core, self._inner_config
        rules = {key: core[key] for key in _LENGTHS if key in core}
        if self.kind == "record":
            required = {
                name: {**field, "type": "typed-dict-field", "schema": _ANYTHING, "required": True}
                for name, field in self._declared.items()
                if field["schema"]["type"] != "default" and field.get("required", core.get("total", True))
            }
            schema = {"type": "typed-dict", "fields": required, "extra_behavior": "ignore", "config": config}
            return self._family.validator(schema, config) if required else None
        if core["type"] == "tuple":
            places = [_ANYTHING for _ in core["items_schema"]]
            if any(item["type"] == "default" for item in core["items_schema"]):
                return None
            return self._family.validator({**core, "items_schema": places}, config)
        if core.get("keys_schema", _ANYTHING) not in (_ANYTHING, {"type": "str"}):
            rules["keys_schema"] = core["keys_schema"]
        return self._family.validator({"type": self.kind, **rules}, config) if rules else None

    @property
    def _declared(self) -> dict[str, Schema]:
        fields = self.core["fields"] if self.kind == "record" else {}
        if isinstance(fields, list):  # a dataclass
            return {field["name"]: field for field in fields if field.get("init", True)}
        return dict(fields)

    def _part(self, schema: Schema | None) -> Shape:
        return self._family.shape(schema or _ANYTHING, self._inner_config)
