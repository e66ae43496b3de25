"""Finishing JSON whose start has gone out."""

import json

import pytest

from sxml.json.repair.continuation import continuation

VALUE = {"a": [1.5, "é/🦔"], "b": None}


@pytest.mark.parametrize(
    "sent",
    [
        "",
        "{ ",
        '{"a',
        '{"a" : [1.50 ,',
        '{"a":[15e-1,"é\\/',
        '{"a":[1.5,"\\u00E9/\\ud83e',
        '{"a":[1.5,"é/🦔"]',
    ],
)
def test_any_spelling_of_the_start_is_finished(sent):
    assert json.loads(sent + continuation(sent, VALUE)) == VALUE


@pytest.mark.parametrize("sent", ['{"b', '{"a": [2', '{"a": [1.5, "e', "{'a", "["])
def test_a_start_that_says_something_else_is_not(sent):
    assert continuation(sent, VALUE) is None


def test_a_number_is_not_continued_into_another():
    assert continuation("[1.50", [1.57]) is None
