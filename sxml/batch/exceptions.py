"""The error that stops a run."""

from importlib import import_module
from types import ModuleType


class BatchError(ValueError):
    """The run cannot start or go on. A fault in one record never raises: it becomes an error row."""


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise BatchError(
            f'this needs {package}: run `pip install ".[{extra}]"` in the sxml checkout'
        ) from error
