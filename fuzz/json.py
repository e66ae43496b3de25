"""JsonParser and parse_json: any split gives the same, `json.loads` agrees, a cut is never complete, and a
value that was written sloppily comes back as it was, or not at all."""

import json
import random
import re

from fuzz.inputs import pack, unpack
from sxml import IncompleteError, JsonParser, LimitError, SxmlError, parse_json
from sxml.json.repair import has_literal_backslashes
from tests.json.documents import random_container
from tests.json.sloppy import check_written_value
from tests.json.test_parser import outcome
from tests.support import random_split

WORDS = ["true", "false", "null", "NaN", "True", "None", "```json", "```", "//", "/*", "*/", '"a":', "{'a':"]
WORDS += "é上🦔\ufeff“”"
WORDS += [r"\ud83e", r"\udd94", r"\u0000", r"\u00e9", "1e308", "-0.0", "9007199254740993", "1" * 19, "\n["]
WORDS += ["\\frac", "\\alpha", "C:\\new", "</think>", '"""', "\u200b"]
AROUND = ["%s", "%s", "%s", "See [1] and {x}: %s.", "```json\n%s\n```", '"Q" is %s', "[note %s]"]
LIMITS = [{}, {}, {}, {}, {"max_depth": 2}, {"max_size": 20}, {"max_digits": 3}]
STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL)
REFUSED = "refused"  # no repr of a JSON value


def seeds():
    for number in range(150):
        rng = random.Random(number)
        text = json.dumps(random_container(rng, 1), ensure_ascii=rng.random() < 0.5)
        yield pack(number, (rng.choice(AROUND) % text.replace('"', rng.choice('"""\''))).encode())


def check(data):
    number, rng, body = unpack(data)
    text = body.decode(errors="replace")
    options = {"strict": number % 4 == 0, "partial_numbers": number % 3 == 0, **LIMITS[number % len(LIMITS)]}
    options["fail_fast"] = number % 5 == 0
    longest = rng.choice([1, 3, 40])
    assert outcome(random_split(text, rng, longest), **options) == outcome([text], **options)
    assert outcome(random_split(body, rng, longest), **options) == outcome([body], **options)
    _check_realtime(random_split(text, rng, longest), options, rng)
    check_written_value(random.Random(data))
    try:
        _check_against_json_loads(text, rng)
    except LimitError as error:
        if error.kind != "max_depth":
            raise


def _check_realtime(chunks, options, rng):
    """A reader that keeps values as they grow never sees a string or a snapshot change."""
    parser, kept = JsonParser(**options), []

    def keep(value, path):
        if isinstance(value, str) and rng.random() < 0.5:
            kept.append((value, repr(value)))

    parser.on(rng.choice(["$", "$.*", "$..*", "$..a", "$[0]"]), keep, mode="realtime")
    try:
        for chunk in chunks:
            parser.write(chunk)
            if rng.random() < 0.05:
                kept.append((parser.snapshot(), repr(parser.value)))
        parser.end()
    except SxmlError:
        pass
    assert all(repr(value) == then for value, then in kept)


def _check_against_json_loads(text, rng):
    strict, lenient, repaired = _read(_strictly, text), _read(_leniently, text), _read(parse_json, text)
    expected = _read(_json_loads, text, (ValueError, RecursionError))
    assert strict == expected
    if expected != REFUSED:
        assert lenient == repaired or (repaired == REFUSED and _repeats_key(text))
        assert lenient == expected or any(map(has_literal_backslashes, STRING.findall(text)))
        if expected[0] in "[{":
            cut = text[: rng.randrange(text.index(expected[0]) + 1, len(text.rstrip()))]
            for read in _strictly, _leniently, parse_json:
                assert _read(read, cut, IncompleteError) == REFUSED


def _read(read, text, refusal=SxmlError):
    try:
        return repr(read(text))
    except LimitError:
        raise
    except refusal:
        return REFUSED


def _leniently(text, strict=False):
    parser = JsonParser(strict=strict)
    parser.write(text)
    return parser.end()


def _strictly(text):
    return _leniently(text, strict=True)


def _repeats_key(text):
    objects = []
    json.loads(text.removeprefix("\ufeff"), object_pairs_hook=objects.append)
    return any(len(dict(pairs)) < len(pairs) for pairs in objects)


def _json_loads(text):
    return json.loads(text.removeprefix("\ufeff"), parse_constant=int)  # which refuses NaN and Infinity
