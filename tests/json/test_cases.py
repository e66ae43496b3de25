"""The shared cases and JSONTestSuite, under every split."""

import json
from pathlib import Path

import pytest

import sxml
from sxml.json import JsonParser
from tests.support import DATA, needs_data, splits

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]


def parse(chunks, **options):
    parser = JsonParser(**options)
    for chunk in chunks:
        parser.write(chunk)
    return parser.end()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    for chunks in splits(case["input"]):
        if "value" in case:
            assert repr(parse(chunks, **case.get("options", {}))) == repr(case["value"])
            continue
        with pytest.raises(getattr(sxml, case["raises"])) as caught:
            parse(chunks, **case.get("options", {}))
        assert caught.type.__name__ == case["raises"]
        if "partial" in case:
            assert repr(caught.value.partial) == repr(case["partial"])


@needs_data
def test_strict_passes_the_conformance_suite():
    cases = [json.loads(line) for line in (DATA / "json-conformance.jsonl").read_bytes().splitlines()]
    assert len(cases) == 269
    for case in cases:
        for chunks in splits(case["text"]):
            if case["valid"]:
                assert repr(parse(chunks, strict=True)) == repr(json.loads(case["text"])), case["name"]
                assert repr(parse(chunks)) == repr(json.loads(case["text"])), case["name"]
            else:
                with pytest.raises(sxml.ParseError):
                    parse(chunks, strict=True)
