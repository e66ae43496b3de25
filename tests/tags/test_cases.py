"""The conformance cases in cases/: a config, an input, and the flat events or the error that it gives."""

import json
from pathlib import Path

import pytest

import sxml
from tests.support import splits
from tests.tags.promises import check_promises

CASES = [
    json.loads(line)
    for file in sorted(Path(__file__).with_name("cases").glob("*.jsonl"))
    for line in file.read_bytes().splitlines()
]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])


def as_json(value):
    """So that True, 1 and 1.0 differ."""
    return json.dumps(value, sort_keys=True)


@every_case
def test_result(case):
    config = sxml.SxmlConfig(**case["config"])
    if "raises" in case:
        with pytest.raises(getattr(sxml, case["raises"])):
            config.parse(case["input"])
        return
    events = config.parse(case["input"])
    assert as_json([dict(event) for event in events]) == as_json(case["events"])
    if "errors" in case:
        assert [error.kind for error in events.errors] == case["errors"]
    if "values" in case:
        assert as_json([event.value for event in events if not event.is_text]) == as_json(case["values"])


@every_case
def test_every_split_keeps_the_promises(case):
    config = sxml.SxmlConfig(**case["config"])
    for chunks in splits(case["input"]):
        check_promises(config, case["input"], chunks)
