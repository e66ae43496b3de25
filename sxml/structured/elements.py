"""`event.to_model`: arrange an element's attributes, children and text as a model expects them."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, TypeVar

from sxml.config import parse
from sxml.errors import IncompleteError, LimitError
from sxml.structured.shapes import Shape, adapter_of, shape_of

if TYPE_CHECKING:
    from sxml._events import Event

T = TypeVar("T")

_OWN_TEXT_KEYS = ("#text", "content", "text")
_MAX_DEPTH = 100


def event_to_model(event: Event, model: type[T]) -> T:
    """Raises `IncompleteError` for an element that was cut, and Pydantic's `ValidationError` for a bad one."""
    adapter = adapter_of(model)
    _require_complete(event)
    shape = shape_of(adapter)
    if event.value is not None:
        return adapter.validate_json(json.dumps(_json_body(event, shape)))  # type: ignore[no-any-return]
    # Markup has only strings, so even a strict model has to read its numbers from them.
    return adapter.validate_python(_read(event, shape), strict=False)  # type: ignore[no-any-return]


def _require_complete(event: Event) -> None:
    level, depth = [event], 0
    while level:
        for element in level:
            if not element.complete:
                message = f"<{element.tag or element.type}> is incomplete, so it cannot be a valid model"
                raise IncompleteError(message, "unclosed", element.start, partial=element.to_dict())
        level, depth = [child for element in level for child in element.children], depth + 1
        if depth > _MAX_DEPTH:
            message = f"to_model reads at most {_MAX_DEPTH} levels of elements; lower max_nesting_depth"
            raise LimitError(message, "max_nesting_depth", event.start)


def _json_body(event: Event, shape: Shape) -> Any:
    """The value of a JSON tag. Attributes fill the fields that it leaves out."""
    value = event.value
    if not isinstance(value, dict):
        return value
    unset = {key: field for field in shape.fields if value.keys().isdisjoint(field.keys) for key in field.keys}
    filled = {key: _attribute(text, unset[key].shape) for key, text in event.attrs.items() if key in unset}
    return filled | value


def _read(element: Event, shape: Shape) -> Any:
    if element.value is not None:
        return _json_body(element, shape)
    if shape.kind == "union":
        return _first_fit(shape, lambda choice: _read(element, choice))
    if shape.kind == "any":
        return _untyped(element)
    if not element.children and (shape.kind == "scalar" or not element.attrs):
        value = _from_text(element.content, shape)
        if shape.kind == "scalar" or not isinstance(value, str):
            return value
    if shape.kind == "scalar":
        return _untyped(element)  # refused, rather than read without its children's text
    if shape.kind == "list":
        return _items(list(_children(element)), shape) if _is_wrapper(element, shape) else _items([element], shape)
    return _mapping(element, shape)


def _read_all(elements: list[Event], shape: Shape) -> Any:
    """The value of all the children of one name. Several of them are a list, wanted or not."""
    if len(elements) == 1:
        return _read(elements[0], shape)
    if shape.kind == "union":
        return _first_fit(shape, lambda choice: _read_all(elements, choice))
    return _items(elements, shape) if shape.kind == "list" else [_untyped(element) for element in elements]


def _items(elements: list[Event], shape: Shape) -> list[Any]:
    places = [(element, shape.item(index)) for index, element in enumerate(elements)]
    return [_untyped(element) if item is None else _read_item(element, item) for element, item in places]


def _read_item(element: Event, item: Shape) -> Any:
    if item.kind == "list" and not element.children and not element.content.lstrip().startswith(("[", "<")):
        return [element.content] if element.content else []  # or a list of itself would never end
    return _read(element, item)


def _is_wrapper(element: Event, shape: Shape) -> bool:
    """Whether a lone element holds the items of a list, and is not itself its only item."""
    children, item = _children(element), shape.item(0)
    if not children or (element.children and element.content.strip()):
        return False
    names = {child.tag or "" for child in children}
    members = [] if item is None else item.choices if item.kind == "union" else [item]
    if keys := {key for member in members for key in member.by_key}:
        return keys.isdisjoint(names) and keys.isdisjoint(element.attrs)
    if any(member.kind == "dict" for member in members):
        return len(names) == 1 and all(child.attrs or _children(child) for child in children)
    # A string may be markup itself: tags that the parser left as text are items only if they are named so.
    name = element.tag or ""
    return bool(element.children) or all(one in ("item", "li") or name.startswith(one[:-1] or one) for one in names)


def _children(element: Event) -> tuple[Event, ...]:
    """Its children, also if they lay below `max_nesting_depth` and are all of its text."""
    if element.children or not (text := element.content.strip()).startswith("<") or not text.endswith(">"):
        return element.children
    events = parse(text, max_nesting_depth=0, max_buffer_size=len(text) + 1)
    if any(event.is_text and event.content.strip() for event in events):
        return ()
    return tuple(event for event in events if not event.is_text)


def _mapping(element: Event, shape: Shape) -> dict[str, Any]:
    def shape_at(key: str) -> Shape:
        field = shape.by_key.get(key)
        return shape.values if field is None else field.shape

    children, text = element.children, element.content
    text_key = next((key for key in _OWN_TEXT_KEYS if key in shape.by_key and key not in element.attrs), None)
    if not children and (below := _children(element)):
        if text_key is None or all(child.tag in shape.by_key for child in below):
            children, text = below, ""
    by_name: dict[str, list[Event]] = {}
    for child in children:
        by_name.setdefault(child.tag or "", []).append(child)
    data = {}
    for name, value in element.attrs.items():
        key = f"@{name}" if name in by_name or f"@{name}" in shape.by_key else name
        data[key] = _attribute(value, shape_at(key))
    data |= {name: _read_all(elements, shape_at(name)) for name, elements in by_name.items()}
    if text.strip() or (text and not children):
        free = (key for key in _OWN_TEXT_KEYS if key in shape.by_key and key not in data)
        if (text_key := next(free, None)) is not None:
            data[text_key] = _attribute(text, shape_at(text_key))
        elif not data:
            return text  # type: ignore[return-value]
    return data


def _attribute(text: str, shape: Shape) -> Any:
    if shape.kind == "union":
        return _first_fit(shape, lambda choice: _attribute(text, choice))
    if not text and shape.core["type"] == "bool":
        return True  # as in <task done>
    value = _from_text(text, shape)
    if shape.kind == "list" and isinstance(value, str):
        item = shape.item(0)
        return [value if item is None or item.kind != "scalar" else _from_text(value, item)]
    return value


def _from_text(text: str, shape: Shape) -> Any:
    """A string stays verbatim. Other types are read without the whitespace around them."""
    if shape.kind == "any" or shape.core["type"] in ("str", "bytes"):
        return text
    word = text.strip()
    for option in shape.core.get("expected") or shape.core.get("members") or ():
        value = getattr(option, "value", option)
        if word == str(value) or (isinstance(value, bool) and word == str(value).lower()):
            return option
    if (shape.nullable or shape.core["type"] == "none") and word in ("", "null", "None"):
        return None
    if shape.kind == "scalar":
        return word
    if not word:
        return [] if shape.kind == "list" else {}
    if word.startswith("[" if shape.kind == "list" else "{"):
        try:
            return json.loads(word)
        except (ValueError, RecursionError):
            pass
    return text


def _first_fit(union: Shape, read: Any) -> Any:
    """Read the input as each member of a union would, and keep the reading that suits its member best."""
    readings = []
    for choice in union.choices:
        value = read(choice)
        if union.nullable and isinstance(value, str) and choice.core["type"] != "str" and not value:
            return None
        tags = [value.get(key) for key in union.tag_keys] if isinstance(value, dict) else []
        if any(union.by_tag.get(tag) is choice for tag in tags if isinstance(tag, str | int)):
            return value
        fits = not union.tag_keys and _accepts(choice, value)
        known = sum(key in choice.by_key for key in value) if isinstance(value, dict) else 0
        readings.append((fits, known, value))
    return max(readings, key=lambda reading: reading[:2])[2]


def _accepts(shape: Shape, value: Any) -> bool:
    try:
        if shape.alone is not None:
            shape.alone.validator.validate_python(value, strict=False)
    except ValueError:
        return False
    return True


def _untyped(element: Event) -> Any:
    """Its text, or where it has more than that, its flat shape without the tag's name."""
    if element.value is not None:
        return element.value
    if not element.children and not element.attrs:
        return element.content
    by_name: dict[str, list[Any]] = {}
    for child in element.children:
        by_name.setdefault(child.tag or "", []).append(_untyped(child))
    data: dict[str, Any] = {f"@{key}" if key in by_name else key: text for key, text in element.attrs.items()}
    data |= {name: values if len(values) > 1 else values[0] for name, values in by_name.items()}
    if element.content.strip():
        data["#text" if "content" in data else "content"] = element.content
    return data
