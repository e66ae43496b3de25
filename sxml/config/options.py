"""What `Tag` and `SxmlConfig` share: immutable options, checked with messages that say what to write."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NoReturn, Self


class FrozenOptions:
    """A value made of the keyword arguments in `_DEFAULTS`."""

    __slots__ = ()
    _DEFAULTS: ClassVar[Mapping[str, Any]]

    def replace(self, **changes: Any) -> Self:
        """A copy with some options changed."""
        return type(self)(**self._changed() | changes)

    def _freeze(self, **values: object) -> None:
        if vars(self):
            raise TypeError(f"a {type(self).__name__} cannot be changed; replace(...) makes another")
        vars(self).update(values)

    def _changed(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != self._DEFAULTS.get(name)}

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; replace({name}=...) makes another")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self._changed())

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._changed().items())
        return f"{type(self).__name__}({options})"


def _rebuild(kind: type, options: dict[str, Any]) -> Any:
    return kind(**options)


def suggestion(word: object, known: Iterable[str]) -> str:
    """The nearest of the known words, or else all of them."""
    import difflib

    spellings = {name.replace("_", "").lower(): name for name in known}
    near = difflib.get_close_matches(str(word).replace("_", "").lower(), spellings, n=1)
    return f"did you mean {spellings[near[0]]!r}?" if near else f"the choices are {', '.join(known)}"


def refuse_unknown(owner: str, unknown: Mapping[str, object], known: Iterable[str]) -> None:
    for name in unknown:
        raise TypeError(f"{owner} has no option {name!r}; {suggestion(name, known)}")


def check_choice(name: str, value: object, *choices: object) -> None:
    if not any(value == choice and isinstance(value, type(choice)) for choice in choices):
        *others, last = map(repr, choices)
        raise ValueError(f"{name} is {', '.join(others)} or {last}, not {value!r}")


def check_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{name} is a whole number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} is at least {least}, not {value}")
