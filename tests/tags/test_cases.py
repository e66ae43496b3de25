"""The conformance cases in cases/: a config, an input, and the flat events or the error that it gives."""

import json
from itertools import islice
from pathlib import Path

import pytest

import sxml
from tests.support import splits
from tests.tags.helpers import write_all
from tests.tags.promises import Recorder, check_promises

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
def test_the_promises_hold(case):
    config = sxml.SxmlConfig(**case["config"])
    for chunks in islice(splits(case["input"]), 3):  # whole, by character and by byte
        check_promises(config, case["input"], chunks)


@every_case
def test_every_cut_gives_the_same(case):
    config, logs = sxml.SxmlConfig(**case["config"]), []
    for chunks in splits(case["input"]):
        sink = Recorder()
        try:
            write_all(sxml.SxmlParser(config, sink=sink), chunks)
        except sxml.SxmlError as error:
            sink.on_error(error)
        logs.append(sink.log)
        assert sink.log == logs[0], chunks
