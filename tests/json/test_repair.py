"""parse_json: what it repairs, and above all what it refuses."""

import json
import math
import random
import subprocess
import sys

import pytest

from sxml import IncompleteError, LimitError, ParseError
from sxml.json import parse_json
from sxml.json.repair import read_json, read_leading
from tests.json.documents import random_container
from tests.json.sloppy import check_written_value

REPAIRED = [
    ("{'a': 1}", {"a": 1}),
    ("{a: 1, $b_c: [True, False, None], 3: -0.0}", {"a": 1, "$b_c": [True, False, None], "3": -0.0}),
    ('{"a": 1, // one }\n /* two ] */ "b": 2 # three\n}', {"a": 1, "b": 2}),
    ('{"a": 1 "b": [2 3]\n"c": "x"\n"d": {} e: []}', {"a": 1, "b": [2, 3], "c": "x", "d": {}, "e": []}),
    ('{"a": "say "hi" twice", "b": "f("x")"}', {"a": 'say "hi" twice', "b": 'f("x")'}),
    ("{'a': 'it's', 'b': 'it\\'s \"so\"'}", {"a": "it's", "b": 'it\'s "so"'}),
    ("{'a': 'ends a line\n', 'b': '```json\\n{}\\n```'}", {"a": "ends a line\n", "b": "```json\n{}\n```"}),
    ("{'a': '\\ud83e\\udd94 \\xa0\\U0001f994 \\\\x41 \\d'}", {"a": "🦔 \xa0🦔 \\x41 \\d"}),
    (
        "{n: 123456789012345678901234567890, m: [.5, +1, 2.]}",
        {"n": 123456789012345678901234567890, "m": [0.5, 1, 2.0]},
    ),
    ("{“a”: “b”, ”c”: [‘it’s’]}", {"a": "b", "c": ["it’s"]}),
    ('{,"a": 1,, "b": [1,,2] "c": "x""d": 1"e": 2}', {"a": 1, "b": [1, 2], "c": "x", "d": 1, "e": 2}),
    ('{"a": "a 5" nail", "b": "27"", "c": 1}', {"a": 'a 5" nail', "b": '27"', "c": 1}),
    ("{'a': 'rock 'n' roll'}", {"a": "rock 'n' roll"}),
    ("{home town: New York, tags: [a, b]\n n: 2}", {"home town": "New York", "tags": ["a", "b"], "n": 2}),
    ('So: {"a": Paris\n "b": TRUE c: NULL}', {"a": "Paris", "b": True, "c": None}),
    ('{"a": [NaN, -Infinity, 1e999]}', {"a": [math.nan, -math.inf, math.inf]}),
    ("So:\n```python\n[True, None]\n```", [True, None]),
    ("{'url': 'http://x/#y', 'b': '// z'}", {"url": "http://x/#y", "b": "// z"}),
    ("Sure [1]:\n```json\n{'a': [1,],}\n```\nSee [2].", {"a": [1]}),
    ('Here: {name: "x", address: {"city": "y"}}', {"name": "x", "address": {"city": "y"}}),
    ('Here: {a: 1, // }\n b: {"c": 1}}', {"a": 1, "b": {"c": 1}}),
    ('Here: [1, {"a": 1}]', [1, {"a": 1}]),
    ("Here: ['a', 'b']", ["a", "b"]),
    ("As {name: string}, it is {'name': 'x'}", {"name": "x"}),
    ('As {name: string}, it is {"name": "x"}', {"name": "x"}),
    ('[Note] {"a": 1}', {"a": 1}),
    ('"Dune" is it: {"a": 1}', {"a": 1}),
    ('\ufeff"Dune"\n{a: 1}', {"a": 1}),
    ('{"a": 1}\n"a": the count', {"a": 1}),
    ("""Run f('{"a": 1}'), see [1]""", {"a": 1}),
    ('Answer [see {"a": 1}]', {"a": 1}),
    ('{"a": 1}}', {"a": 1}),
    ('So {"a": 1}, "as asked".', {"a": 1}),
    ("""'{"a": 1}'""", {"a": 1}),
    ('{"a": "x\ny",}', {"a": "x\ny"}),
    ("\ufeff{'a': 1}", {"a": 1}),
    (
        "{'a': (1, 'x'), 'b': (), 'c': (\"y\",), 'd': [(1, \"z\")]}",
        {"a": [1, "x"], "b": [], "c": ["y"], "d": [[1, "z"]]},
    ),
    ("(1, 2)", [1, 2]),
    ("[{}{}]", [{}, {}]),
    ('{"a": """say "hi"\n""", "b": \'\'\'it\'s\'\'\', "c": ""}', {"a": 'say "hi"\n', "b": "it's", "c": ""}),
    ('{\xa0"a":\u200b1,\u3000"b":\u202f"x\xa0"\u2060}', {"a": 1, "b": "x\xa0"}),
]
NOT_ARGUMENTS = [
    "{'url': 'http://x/#y', 'url': '// z'}",
    "As {name: string}, it is {'name': 'x'}",
    'As {name: string}, it is {"name": "x"}',
    '{"a": 1}\n"a": the count',
    'So {"a": 1}, "as asked".',
    '{"a": 1}{"a": 2}',
    '{"a": 1}\n{"a": 1}',
    '{"a": 1}\n```json\n{"a": 2}\n```',
    '{"a": 1, "a": 2}',
    '{"a": 1, "a": true}',
    '{"b": [{"a\\\\" : [1], "a\\\\": [2]}]}',
    'force=true {"a": 1}',
    '{"a": 1} force: true',
    '{"a": 1}, 5',
]


@pytest.mark.parametrize("text", NOT_ARGUMENTS)
def test_arguments_with_two_readings_are_refused(text):
    with pytest.raises(ParseError) as caught:
        read_json(text)
    assert caught.value.kind == "ambiguous"


def test_the_value_that_starts_a_text():
    assert read_leading("{'a': [1]}</tool_call>{") == ({"a": [1]}, 10)
    for text, kind in [
        ("{a: [1", "incomplete_json"),
        ("{a: ?}", "invalid_json"),
        ("{a: 1}, b: 2}", "invalid_json"),
    ]:
        with pytest.raises(ParseError) as caught:
            read_leading(text)
        assert caught.value.kind == kind


@pytest.mark.parametrize(("text", "value"), REPAIRED)
def test_repairs(text, value):
    if text not in NOT_ARGUMENTS:
        assert repr(read_json(text)) == repr((value, True))
    assert repr(parse_json(text.encode())) == repr(value)


@pytest.mark.parametrize(
    "text",
    ['{"a": 1}', '{"a": [1], "a": [1]}', " [1.0, -0.0] ", "null", '"\\ud800"', '"\ud800"', str(-(2**64) - 1)],
)
def test_well_formed_text_is_not_called_repaired(text):
    assert repr(read_json(text)) == repr((json.loads(text), False))


@pytest.mark.parametrize(
    "text",
    [
        '{"a": }',
        '{"a": @}',
        '{"a"}',
        '{"a" 1}',
        '{"a": 1, "b"}',
        '{"a": tru}',
        '{"a": f(x)}',
        '{"a": hello, world}',
        '{"a": ["x" y "z"]}',
        "{'a': 'yes' or 'no'}",
        '["a";"b"]',
        '{"a": (1)}',
        '{"a": [1]}, 2]}',
        r'{"a": "C:\Users\"}',
        '{"a": "x"y"}',
        '{"a": [1, 2}',
        '{"a": [1, 2]\n\nHope that helps!',
        '```json\n{"a": "x}\n```',
        '```json\n{"a": [1, 2\n```\nDone ]}',
        '{"v": "x"}, "b" "y"}',
        '[1, 2, x, {"a": 1}]',
        '{<key>: {"a": 1}}',
        'Here: [\n{"a": 1]],\n{"a": 2}\n]',
        '{"a": undefined}',
        '{"a": 007}',
        '{"a": 1,000}',
        '{"a": 1 + 2}',
        '{"a": [1, 2, ...]}',
        '{"a": [1, 2}]',
        '["a": 1]',
        "[#fff, #000\n]",
        '{"a": "x"y", "b": "z"w"}',
        '{"a": {"b": 1}}, "c": 2}',
        '{"a": 1}, {"a": 2}]',
        '{"code": "x = {"}" + y", "z": 1}',
        '"a": {"b": 1}}',
        'Here: {a: ?, // }\n b: {"c": 1}}',
        'Here: {name: x + y, address: {"city": "y"}}',
    ],
)
def test_a_guess_is_refused(text):
    with pytest.raises(ParseError) as caught:
        parse_json(text, partial=True)
    assert caught.value.kind == "invalid_json"
    assert caught.value.offset is not None


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "I can't help.",
        "See [1], [2, 3] and {x}.",
        "[Note] hi",
        "42 is it",
        "f(x) { return }",
        "a {",
        "body {color: red}",
        "function f() { // hi\n }",
        "row['id'] = 1",
        '"Dune" is a book.',
        "No",
    ],
)
def test_text_without_json_is_never_a_value(text):
    with pytest.raises(ParseError) as caught:
        parse_json(text, partial=True)
    assert caught.value.kind == "no_json"


@pytest.mark.parametrize(
    ("text", "partial"),
    [
        ('{"a": [1, 2', {"a": [1]}),
        ("{'a': 'x}", {"a": "x}"}),
        ("{'a': 1, 'b': 'x\\u00", {"a": 1, "b": "x"}),
        ("{a: 1, b: 12", {"a": 1}),
        ("{a: 1 b: [True, {c:", {"a": 1, "b": [True, {}]}),
        ("{a: 1, 'ke", {"a": 1}),
        ('{"a": 1 /* }', {"a": 1}),
        ('{"a": 1, // }', {"a": 1}),
        ('{"a": 1, "b": @, "c": [', {"a": 1}),
        ('Here: [1, {"a": 1}, ', [1, {"a": 1}]),
        ('{"a": {"b": 1}}, "c": [2], "d": "x', {"a": {"b": 1}}),
        ('{"a": [1]], "c": [2], "d": "x', {"a": [1]}),
        ('{"n": 1, "a": "x, "b": ["y"], ', {"n": 1}),
        ('{"a": 1}, {"a": ', {}),
        ("{a: Paris, b: Ro", {"a": "Paris"}),
        ("Here: [1, {'a': 1}, ", [1, {"a": 1}]),
        ('Here: {a: 1, // }\n b: {"c": 1}', {"a": 1, "b": {"c": 1}}),
    ],
)
def test_a_cut_text_is_incomplete(text, partial):
    with pytest.raises(IncompleteError) as caught:
        parse_json(text)
    assert caught.value.partial == parse_json(text, partial=True) == partial


@pytest.mark.parametrize("prose", ["", "Here it is: "])
def test_python_reprs_come_back_whole_and_none_of_their_prefixes_does(prose):
    rng = random.Random(1)
    for _ in range(60):
        value = {"k": random_container(rng)}
        text = prose + repr(value)
        assert repr(parse_json(text)) == repr(value)
        for cut in range(len(prose) + 2, min(len(text), 300)):
            with pytest.raises(IncompleteError):
                parse_json(text[:cut])


@pytest.mark.parametrize("text", ["Here: {", "Here: {na", "Here: [1, 2", "Here:\n```json\n"])
def test_a_text_cut_before_its_value_shows_is_incomplete(text):
    with pytest.raises(IncompleteError):
        parse_json(text, partial=True)


@pytest.mark.parametrize("prose", ["", "Sure [1]:\n```json\n"])
def test_no_prefix_of_a_sloppy_text_is_a_value(prose):
    for text in (text for text, _ in REPAIRED if text[0] == "{" and text[-1] == "}" and text != '{"a": 1}}'):
        for cut in range(1, len(text)):
            with pytest.raises(IncompleteError):
                parse_json(prose + text[:cut])


def test_a_cut_text_that_is_well_formed_so_far_is_not_repaired(monkeypatch):
    rng, texts = random.Random(4), []
    for _ in range(40):
        text = json.dumps({"k": random_container(rng)})[:-1]
        texts += [text[:cut] for cut in range(1, min(len(text), 200))]
    for text in texts:
        assert repr(parse_json(text, partial=True)) == repr(parse_json("So:\n" + text, partial=True)), text
    monkeypatch.setattr("sxml.json.repair.find_answer", None)
    assert parse_json('{"a": [1, "x', partial=True) == {"a": [1, "x"]}


def test_a_refusal_points_past_what_could_be_repaired():
    with pytest.raises(ParseError, match="guess at '0x1F'") as caught:
        parse_json("{'a': 1, 'b': 0x1F}")
    assert caught.value.offset == 14
    with pytest.raises(ParseError, match="guess at '}'"):
        parse_json("{'a': 1, 'b': }")


def test_integers_stay_exact():
    rng = random.Random(2)
    numbers = [rng.choice([-1, 1]) * rng.getrandbits(bits) for bits in range(55, 140) for _ in range(50)]
    assert repr(parse_json(json.dumps(numbers))) == repr(numbers)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        pytest.param("[" * 513 + "]" * 513, "max_depth", id="just too deep"),
        pytest.param('{"a":' * 513 + "1" + "}" * 513, "max_depth", id="objects"),
        pytest.param("[" * 100_000, "max_depth", id="cut"),
        pytest.param("{a:" * 100_000, "max_depth", id="sloppy"),
        pytest.param("1" * 4301, "max_digits", id="integer"),
        pytest.param("[0." + "1" * 5000 + "]", "max_digits", id="fraction"),
        pytest.param("{a: " + "1" * 5000 + "}", "max_digits", id="sloppy integer"),
    ],
)
def test_limits(text, kind):
    with pytest.raises(LimitError) as caught:
        parse_json(text, partial=True)
    assert caught.value.kind == kind


def test_what_is_just_within_the_limits_is_read():
    for text in ["[" * 512 + "]" * 512, "-" + "1" * 4300, json.dumps("1" * 9000)]:
        assert parse_json(text) == json.loads(text)


def test_libraries_load_only_when_they_are_needed():
    script = """
import sys, sxml.json
loaded = lambda: [name in sys.modules for name in ("msgspec", "sxml.messages")]
sxml.json.parse_json('<think>Hm.</think>So: {"a": 1,}')
assert loaded() == [False, False]
assert not {"sxml.json._parser", "sxml.json.paths"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_value_that_comes_back_is_the_one_that_was_written():
    rng = random.Random(3)
    for _ in range(3000):
        check_written_value(rng)
