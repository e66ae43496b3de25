"""Fuzz targets, which `make fuzz` runs under atheris, ASan and UBSan.

A target is a module with `check(data)`, which raises if a promise is broken, `seeds()`, the inputs to start
from, and `WORDS`, pieces of its syntax. A finding is saved in build/fuzz/findings/TARGET. Once it is fixed,
move it to fuzz/findings/TARGET under a name that says what was wrong: the tests replay that folder.
"""

from importlib import import_module
from pathlib import Path

TARGETS = ["tags", "json", "streams", "records", "dialects", "calls"]


def load(name):
    return import_module(f"{__name__}.{name}")


def findings(name):
    return sorted(Path(__file__).parent.glob(f"findings/{name}/*"))
