"""Imports run one way, and the package is cheap to import."""

import re
import subprocess
import sys

import pytest

import sxml
from tests.support import ROOT

LAYERS = [
    "errors",
    "finish_reasons",
    "_text",
    "json",
    "syntax",
    "_tokenizer",
    "events",
    "_opening",
    "_raw_children",
    "_processor",
    "_engine",
    "_delta_stream",
    "sinks",
    "handlers",
    "config",
    "parser",
    "messages",
    "structured",
    "batch",
    "cli",
    "__main__",
]
UPWARD = {  # each is made only when it is needed
    ("events", "structured"),  # Event.to_model loads Pydantic
    ("json", "messages"),  # the dialects say which markers mean reasoning
}
IMPORT = re.compile(r"^\s*(?:from|import|cimport) sxml(?:\.(\w+)| c?import )", re.MULTILINE)
SOURCES = [
    path.relative_to(ROOT / "sxml")
    for path in sorted((ROOT / "sxml").rglob("*.p*"))
    if path.suffix in (".py", ".pyx", ".pxd", ".pyi") and path != ROOT / "sxml" / "__init__.py"
]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    sources = [path for path in SOURCES if path.parts[0].partition(".")[0] == layer]
    imported = {
        name for path in sources for name in IMPORT.findall((ROOT / "sxml" / path).read_text("utf-8"))
    }
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], *(target for source, target in UPWARD if source == layer)}
    assert sources
    assert imported <= allowed


def test_every_module_is_in_a_layer():
    assert {path.parts[0].partition(".")[0] for path in SOURCES} == set(LAYERS)


def test_every_compiled_module_has_a_stub():
    assert [
        path for path in SOURCES if path.suffix == ".pyx" and path.with_suffix(".pyi") not in SOURCES
    ] == []


def test_every_public_name_loads():
    assert all(hasattr(sxml, name) for name in sxml.__all__)


def test_the_parsers_load_no_third_party_module_and_leave_the_gil_alone():
    script = """
import sys
before, gil = set(sys.modules), getattr(sys, "_is_gil_enabled", bool)()
import sxml
sxml.parse("<a>1</a>"), sxml.SxmlParser(), sxml.JsonParser(), sxml.MessageParser("hermes")
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print([name for name in loaded - sys.stdlib_module_names if "cython" not in name])
print(gil == getattr(sys, "_is_gil_enabled", bool)())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["['sxml']", "True"]
