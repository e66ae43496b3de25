"""Path patterns such as `$.nodes[*].title`: their syntax, and selecting with them from a finished value."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

Path = tuple[str | int, ...]


class Step(NamedTuple):
    """One step of a pattern.

    `kind` is "key" or "index" (named by `key`), "any" (`[*]` and `.*`: every member or item), or "filter"
    (every member or item that is an object whose `key` equals `value`).
    A `recursive` step, written after `..`, applies at any depth.
    """

    kind: Literal["key", "index", "any", "filter"]
    key: str | int | None = None
    value: Any = None
    recursive: bool = False


_NAME = r"""[^\s.\[\]*"'=?()]+"""
_QUOTED = r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """
_STEP = rf"""
    (?P<dots>\.\.?) (?: \* | (?P<name>{_NAME}) )
  | (?P<descend>\.\.)? \[ \s* (?:
        \* | (?P<index>-?[0-9]{{1,18}}) | (?P<quoted>{_QUOTED})
      | (?P<field>{_QUOTED}|{_NAME}) \s* ==? \s* (?P<wanted>{_QUOTED}|[^\s\[\]"'=]+)
    ) \s* \]
"""
_SCALAR = r"true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?"


class JsonPath:
    """A compiled pattern: `$`, then any of `.key`, `["key"]`, `[3]`, `[*]`, `.*` and `..key`.

    `select` also takes `[-1]` and `[role=assistant]`. Equal patterns share one immutable object.
    """

    __slots__ = ("pattern", "steps")
    pattern: str
    steps: tuple[Step, ...]

    def __new__(cls, pattern: str | JsonPath) -> JsonPath:
        if isinstance(pattern, JsonPath):
            return pattern
        if not isinstance(pattern, str):
            raise TypeError(f"a path pattern is a str such as '$.items[*]', not {type(pattern).__name__}")
        return _compile(pattern)

    def select(self, value: Any) -> Iterator[tuple[Any, Path]]:
        """Yield each `(value, path)` that matches, once, in document order."""
        steps = self.steps
        # Each entry carries the numbers of the steps that could apply to its children.
        pending: list[tuple[Any, Path, tuple[int, ...]]] = [(value, (), (0,))]
        while pending:
            value, path, positions = pending.pop()
            if positions[-1] == len(steps):
                yield value, path
                positions = positions[:-1]
            if not positions or not isinstance(value, (dict, list)):
                continue
            if len(positions) == 1 and not steps[positions[0]].recursive:
                after = (positions[0] + 1,)
                for key in reversed(_keys_taken(steps[positions[0]], value)):
                    pending.append((value[key], (*path, key), after))
                continue
            staying = {at for at in positions if steps[at].recursive}
            taken = [(at + 1, set(_keys_taken(steps[at], value))) for at in positions]
            for key in reversed(_keys(value)):
                if reached := staying.union(at for at, keys in taken if key in keys):
                    pending.append((value[key], (*path, key), tuple(sorted(reached))))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a JsonPath is immutable")

    def __reduce__(self) -> tuple[type[JsonPath], tuple[str]]:
        return JsonPath, (self.pattern,)

    def __eq__(self, other: object) -> bool:
        return self.pattern == other.pattern if isinstance(other, JsonPath) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.pattern)

    def __str__(self) -> str:
        return self.pattern

    def __repr__(self) -> str:
        return f"JsonPath({self.pattern!r})"


def format_path(path: Iterable[str | int]) -> str:
    """Write a path as the pattern that selects it: `("a", 0)` is `$.a[0]`."""
    return "$" + "".join(map(_format_step, path))


def _format_step(step: str | int) -> str:
    if not isinstance(step, str):
        return f"[{step}]"
    if step.isidentifier():
        return f".{step}"
    return f"[{json.dumps(step, ensure_ascii=not step.isprintable())}]"


def _keys(container: dict[Any, Any] | list[Any]) -> Any:
    return container.keys() if isinstance(container, dict) else range(len(container))


def _keys_taken(step: Step, container: Any) -> Any:
    kind, key, wanted, _ = step
    if kind == "key":
        return (key,) if isinstance(container, dict) and key in container else ()
    if kind == "any":
        return _keys(container)
    if isinstance(key, int):
        inside = isinstance(container, list) and -len(container) <= key < len(container)
        return (key % len(container),) if inside else ()
    return [at for at in _keys(container) if _has_member(container[at], key, wanted)]


def _has_member(item: Any, key: str | None, wanted: Any) -> bool:
    if not isinstance(item, dict) or key not in item:
        return False
    return bool(item[key] == wanted) and isinstance(item[key], bool) == isinstance(wanted, bool)


@lru_cache(maxsize=1024)
def _compile(pattern: str) -> JsonPath:
    if not pattern.startswith("$"):
        raise _bad_pattern(pattern, 0, "'$' at the start")
    steps, position, syntax = [], 1, re.compile(_STEP, re.VERBOSE)
    while position < len(pattern):
        match = syntax.match(pattern, position)
        if match is None:
            raise _bad_pattern(pattern, position, '.key, ..key, .*, ["key"], [3], [*] or [key=value]')
        try:
            steps.append(_step_of(match))
        except ValueError:
            raise _bad_pattern(pattern, position, "only JSON's escapes between quotes") from None
        position = match.end()
    path = object.__new__(JsonPath)
    object.__setattr__(path, "pattern", pattern)
    object.__setattr__(path, "steps", tuple(steps))
    return path


def _step_of(match: re.Match[str]) -> Step:
    recursive = ".." in (match["dots"], match["descend"])
    if key := match["name"] or match["quoted"]:
        return Step("key", _unquote(key), None, recursive)
    if match["index"]:
        return Step("index", int(match["index"]), None, recursive)
    if wanted := match["wanted"]:
        value = json.loads(wanted) if re.fullmatch(_SCALAR, wanted) else _unquote(wanted)
        return Step("filter", _unquote(match["field"]), value, recursive)
    return Step("any", None, None, recursive)


def _unquote(word: str) -> str:
    if word[0] not in "\"'":
        return word
    spelling = {"\\'": "'", '"': '\\"'}
    body = re.sub(r'(?s)\\.|"', lambda match: spelling.get(match[0], match[0]), word[1:-1])
    return str(json.loads(f'"{body}"', strict=False))


def _bad_pattern(pattern: str, position: int, expected: str) -> ValueError:
    return ValueError(
        f"bad path at position {position}: expected {expected}\n  {pattern}\n  {' ' * position}^"
    )
