"""What `Tag` and `SxmlConfig` share: options that cannot change. Stored pickles name this module."""

from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn, Self


class FrozenOptions:
    """An immutable set of options. `_DEFAULTS` maps each option to its default."""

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
