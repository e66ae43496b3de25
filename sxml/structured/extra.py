"""Import the optional libraries on first use, so that importing this package needs none of them."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Any


@cache
def require(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(
            f'validated objects need {name}: run `pip install ".[pydantic]"` in the sxml checkout', name=name
        ) from error
