"""The fuzz targets still run, and what they once found stays fixed."""

import pytest

import fuzz


@pytest.mark.parametrize("name", fuzz.TARGETS)
def test_seeds(name):
    target = fuzz.load(name)
    seeds = list(target.seeds())
    assert seeds
    for seed in seeds:
        target.check(seed)


@pytest.mark.parametrize(
    "path", [path for name in fuzz.TARGETS for path in fuzz.findings(name)], ids=lambda path: path.name
)
def test_findings(path):
    fuzz.load(path.parent.name).check(path.read_bytes())
