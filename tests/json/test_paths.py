"""Path patterns: selecting from a finished value, and subscribing to a stream."""

import json
import pickle
import random

import pytest

from sxml import ParseError
from sxml.json import JsonParser, JsonPath, format_path
from tests.json.documents import random_container
from tests.support import random_split

LOG = {
    "messages": [
        {"role": "user", "content": "q", "n": 1},
        {"role": "assistant", "content": "a", "n": True},
        {"role": "assistant", "content": {"content": "b"}, "n": "1"},
    ],
    "a.b": {"0": "key", "名前": None},
}


@pytest.mark.parametrize(
    ("pattern", "values"),
    [
        ("$", [LOG]),
        ("$.messages[0].role", ["user"]),
        ("$.messages[-1].n", ["1"]),
        ("$.messages[3]", []),
        ("$.messages[-4]", []),
        ("$.messages[*].n", [1, True, "1"]),
        ('$["a.b"].*', ["key", None]),
        ("$['a.b'].0", ["key"]),
        ("$['a.b'][0]", []),
        ("$..名前", [None]),
        ("$..content", ["q", "a", {"content": "b"}, "b"]),
        ("$..[0].role", ["user"]),
        ("$.messages[role=assistant].content", ["a", {"content": "b"}]),
        ('$.messages[ role = "user" ].content', ["q"]),
        ("$..[n=1].content", ["q"]),
        ("$..[n=true].content", ["a"]),
        ('$..[n="1"].role', ["assistant"]),
        ("$.messages[0].role[0]", []),
    ],
)
def test_select(pattern, values):
    found = list(JsonPath(pattern).select(LOG))
    assert [value for value, _ in found] == values
    for value, path in found:
        assert list(JsonPath(format_path(path)).select(LOG)) == [(value, path)]


def test_a_path_is_plain_shared_data():
    path = JsonPath("$.a[*]..b[2][k=v]")
    assert path.steps == (
        ("key", "a", None, False),
        ("any", None, None, False),
        ("key", "b", None, True),
        ("index", 2, None, False),
        ("filter", "k", "v", False),
    )
    assert path is JsonPath(path) is JsonPath(str(path)) is pickle.loads(pickle.dumps(path))


@pytest.mark.parametrize(
    ("pattern", "position"),
    [("", 0), ("a.b", 0), ("$.", 1), ("$.a[", 3), ("$.a[x]", 3), ("$...a", 1), ('$["\\q"]', 1)],
)
def test_a_bad_pattern_fails_at_once_and_points_at_the_place(pattern, position):
    with pytest.raises(ValueError, match=f"position {position}:") as caught:
        JsonParser().on(pattern, print)
    assert str(caught.value).endswith(f"\n  {pattern}\n  {' ' * position}^")


@pytest.mark.parametrize("pattern", ["$.a[role=user]", "$.a[-1]"])
def test_a_stream_refuses_what_it_cannot_know_in_time(pattern):
    with pytest.raises(ValueError, match=r"JsonPath\.select"):
        JsonParser().on(pattern, print)


def record(parser, pattern, mode="complete"):
    calls = []
    parser.on(pattern, lambda value, path: calls.append((json.loads(json.dumps(value)), path)), mode=mode)
    return calls


def test_subscriptions_agree_with_select():
    rng = random.Random(0)
    steps = [".a", ".b", "[0]", "[1]", "[*]", ".*", "..a", "..*", "..[1]"]
    for _ in range(300):
        value, parser = random_container(rng), JsonParser()
        patterns = {"$" + "".join(rng.choices(steps, k=rng.randint(0, 3))) for _ in range(3)}
        modes = ["complete", "realtime", "incremental"]
        calls = {pattern: [record(parser, pattern, mode) for mode in modes] for pattern in sorted(patterns)}
        for chunk in random_split(json.dumps(value), rng, 30):
            parser.write(chunk)
        for pattern, (finished, realtime, incremental) in calls.items():
            wanted = {path: item for item, path in JsonPath(pattern).select(value)}
            assert len(finished) == len(wanted)
            assert {path: item for item, path in finished} == wanted
            assert {path: item for item, path in realtime} == wanted
            joined = {}
            for piece, path in incremental:
                joined[path] = joined.get(path, b"") + piece.encode()
            assert joined == {
                path: item.encode() for path, item in wanted.items() if item and type(item) is str
            }


def test_each_mode_calls_only_when_there_is_news():
    parser, updates = JsonParser(), []
    finished, realtime, incremental = (
        record(parser, "$.a", mode) for mode in ("complete", "realtime", "incremental")
    )
    parser.on_update(lambda value, complete: updates.append((dict(value), complete)))
    for chunk in ["{", '"a"', ': "', "x", "", "\\u00", "e9", '"', " ", "}", " bye"]:
        parser.write(chunk)
    parser.end()
    assert finished == [("xé", ("a",))]
    assert [value for value, _ in realtime] == ["", "x", "xé"]
    assert [value for value, _ in incremental] == ["x", "é"]
    assert updates == [({}, False), *[({"a": text}, False) for text in ("", "x", "xé")], ({"a": "xé"}, True)]


def test_a_root_number_is_reported_at_the_end():
    parser = JsonParser()
    calls = record(parser, "$")
    parser.write("42")
    assert calls == []
    parser.end()
    assert calls == [(42, ())]


def test_a_cut_value_is_never_reported_as_finished():
    parser = JsonParser()
    calls = record(parser, "$")
    parser.write('Here: [1, {"b": 1}')
    with pytest.raises(ParseError):
        parser.end()
    assert calls == []


def test_subscribing_and_unsubscribing_in_mid_stream():
    parser, first, late = JsonParser(), [], []

    def once(value, path):
        first.append((value, parser.is_finished(path)))
        stop()
        stop()
        parser.on("$.a[*]", lambda text, path: late.append(text), mode="incremental")

    stop = parser.on("$.a[*]", once)
    parser.write('{"a": ["one", "tw')
    whole = record(parser, "$.a")
    parser.write('o"]}')
    assert (first, late, whole) == ([("one", True)], ["tw", "o"], [(["one", "two"], ("a",))])


def test_a_late_subscriber_gets_the_whole_string():
    parser = JsonParser()
    early = record(parser, "$.a", "incremental")
    parser.write('{"a": "one')
    late = record(parser, "$.a", "incremental")
    parser.write(' two"')
    assert ([text for text, _ in early], [text for text, _ in late]) == (["one", " two"], ["one two"])


def test_subscriptions_outlive_reset():
    parser = JsonParser()
    calls = record(parser, "$.a", "incremental")
    parser.write('{"a": "cut')
    parser.reset()
    parser.write('{"a": "x"}')
    assert calls == [("cut", ("a",)), ("x", ("a",))]


def test_an_exception_in_a_callback_reaches_the_caller_unchanged():
    parser, error = JsonParser(), KeyboardInterrupt()

    def interrupt(value, path):
        raise error

    parser.on("$[1]", interrupt)
    with pytest.raises(KeyboardInterrupt) as caught:
        parser.write("[1, 2, 3]")
    assert (caught.value, parser.value) == (error, [1, 2])
    with pytest.raises(RuntimeError, match="reset"):
        parser.write("4")


@pytest.mark.parametrize(
    "call", [lambda p: p.write("1"), JsonParser.end, JsonParser.reset, JsonParser.__init__]
)
def test_a_callback_cannot_drive_its_parser(call):
    parser = JsonParser()
    parser.on("$[0]", lambda value, path: call(parser))
    with pytest.raises(RuntimeError, match="busy"):
        parser.write("[1]")
