"""Load modules on first use, so that a program pays only for the parts it calls."""

import sys
from importlib import import_module

TYPE_CHECKING = False  # `typing` alone would take most of the time of `import sxml`
if TYPE_CHECKING:
    from typing import Any


def export_lazily(package: str, homes: dict[str, str]) -> None:
    """Give a package the names in `homes`, a table from a module to its names, with spaces between them.

    The package also imports them under `if TYPE_CHECKING`, for type checkers and the layering test.
    """
    namespace = vars(sys.modules[package])
    home_of = {name: module for module, names in homes.items() for name in names.split()}

    def load(name: str) -> object:
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(home_of[name])
        namespace[name] = module if module.__name__ == f"{package}.{name}" else getattr(module, name)
        return namespace[name]

    namespace.update(__getattr__=load, __dir__=lambda: sorted({*namespace, *home_of}))


def require(module: str, extra: str, error: type[Exception] = ImportError) -> "Any":
    """Import a library that only one of sxml's extras installs."""
    try:
        return import_module(module)
    except ImportError as cause:
        advice = f'run `pip install ".[{extra}]"` in the sxml checkout'
        raise error(f"this needs {module.partition('.')[0]}: {advice}") from cause
