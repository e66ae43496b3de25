"""Frozen, comparable dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which took a sixth of the time to a first call.
"""

from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    methods = {"__setattr__": _set_once, "__delattr__": _refuse, "__eq__": _equals, "__repr__": _repr}
    for name, method in {**methods, "__hash__": _hash, "__getstate__": _values}.items():
        setattr(cls, name, method)
    return dataclass(repr=False, eq=False, init="__init__" not in vars(cls))(cls)


def _values(self: Any) -> dict[str, Any]:
    """Only the fields: what is cached beside them is neither compared nor pickled."""
    return {option.name: getattr(self, option.name) for option in fields(self)}


def _set_once(self: Any, name: str, value: object) -> None:
    if name in vars(self) or name not in self.__dataclass_fields__:
        _refuse(self, name)
    vars(self)[name] = value


def _refuse(self: Any, name: str) -> None:
    raise FrozenInstanceError(f"cannot change {name!r}; dataclasses.replace makes a changed copy")


def _equals(self: Any, other: object) -> bool:
    return _values(self) == _values(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(tuple(_values(self).values()))


def _repr(self: Any) -> str:
    shown = (f"{option.name}={getattr(self, option.name)!r}" for option in fields(self) if option.repr)
    return f"{type(self).__name__}({', '.join(shown)})"
