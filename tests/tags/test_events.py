"""Events, their flat shape, and the result of `parse`."""

import copy
import json
import pickle
from collections.abc import Mapping

import pytest

from sxml import Event, Tag, parse
from tests.tags.helpers import read, sketch
from tests.tags.promises import trees

TAGS = ["a", "b", "c", "content", "type", "unclosed", "name"]
A = {"type": "a", "name": "a", "content": ""}
B = {"type": "b", "name": "b", "content": "1"}


@pytest.mark.parametrize(
    ("text", "flat"),
    [
        ("hi", {"type": "text", "content": "hi"}),
        ("<a name=n k=v>x</a>", A | {"name": "n", "k": "v", "content": "x"}),
        ("<a>x<b>1</b>y</a>", A | {"b": "1", "content": "xy"}),
        ("<a><b>1</b><c/><b>2</b></a>", A | {"b": ["1", "2"], "c": ""}),
        ("<a><b>0</b><b k=v>1</b></a>", A | {"b": ["0", B | {"k": "v"}]}),
        ("<a><b>1<c>2</c></b></a>", A | {"b": B | {"c": "2"}}),
        ("<a><b>1", A | {"b": B | {"unclosed": True}, "unclosed": True}),
        ("<a type=1 content=2 unclosed=3/>", A | {"@type": "1", "@content": "2", "@unclosed": "3"}),
        ("<a b=0><b>1</b></a>", A | {"@b": "0", "b": "1"}),
        ("<a name=0><name>1</name></a>", A | {"@name": "0", "name": "1"}),
        ("<a><content>1</content></a>", A | {"content": "1"}),
        ("<a content=0>x<content>1</content></a>", A | {"@content": "0", "content": "1", "#text": "x"}),
        ("<a type=0><type>1</type><type>2</type></a>", A | {"@type": "0", "<type>": ["1", "2"]}),
        ("<a><unclosed>1</unclosed></a>", A | {"<unclosed>": "1"}),
    ],
)
def test_flat_shape(text, flat):
    [event] = read(text, TAGS, max_nesting_depth=2)
    assert dict(event) == event.to_dict() == json.loads(json.dumps(event.to_dict())) == flat
    assert event == flat
    assert flat == event


def test_to_tree_has_every_field():
    text_event, element = read("🦔<a k=1>x<b>y</b></a>", TAGS)
    child = {"type": "b", "content": "y", "attrs": {}, "children": [], "complete": True, "is_text": False}
    child |= {"start": 9, "end": 17, "content_start": 12, "content_end": 13}
    assert element.to_tree() == child | {
        **{"type": "a", "content": "x", "attrs": {"k": "1"}, "children": [child]},
        **{"start": 1, "end": 21, "content_start": 8, "content_end": 17},
    }
    assert text_event.to_tree() == child | {
        **{"type": "text", "content": "🦔", "is_text": True},
        **{"start": 0, "end": 1, "content_start": 0, "content_end": 1},
    }
    for field in child.keys() - {"children"}:
        assert getattr(element, field) == element.to_tree()[field]


def test_an_event_is_a_mapping():
    [event] = parse("<a k=1>x</a>", TAGS)
    flat = A | {"k": "1", "content": "x"}
    assert isinstance(event, Mapping)
    assert (len(event), event["k"], event.get("z", 0), "k" in event, "z" in event) == (4, "1", 0, True, False)
    assert {**event} == dict(event.items()) == dict(zip(event.keys(), event.values(), strict=True)) == flat
    assert event != A
    assert event != "x"
    with pytest.raises(KeyError):
        event["z"]


def test_an_event_matches_a_mapping_pattern():
    match parse("<a k=1>x</a>", TAGS)[0]:
        case {"type": "a", "k": value}:
            assert value == "1"
        case _:
            pytest.fail("no match")


def test_an_event_cannot_be_changed():
    [event] = parse("<a k=1><b>1</b><b>2</b></a>", TAGS)
    before = trees([event])
    for field in ["type", "content", "attrs", "children", "complete", "start", "end", "other"]:
        with pytest.raises(AttributeError):
            setattr(event, field, 0)
    with pytest.raises(TypeError):
        event["k"] = 2
    with pytest.raises(TypeError, match="cannot be changed"):
        event.attrs["k"] = 2
    event["b"].clear()
    event.to_dict()["b"].clear()
    event.to_tree()["attrs"].clear()
    assert trees([event]) == before
    assert event["b"] == ["1", "2"]


def test_events_come_only_from_a_parser():
    with pytest.raises(TypeError, match=r"sxml\.parse"):
        Event()


def test_find_looks_at_descendants_in_the_order_of_their_openers():
    events = parse("<b>1</b><a><c><b>2</b></c><b>3</b></a>", TAGS, max_nesting_depth=2)
    assert [event.content for event in events.find_all("b")] == ["1", "2", "3"]
    assert [event.content for event in events[1].find_all("b")] == ["2", "3"]
    assert events.find("b") is events[0]
    assert events[1].find("b").content == "2"
    assert (events[0].find("b"), events.find("z"), events.find_all("z")) == (None, None, [])


def test_find_can_skip_what_was_cut():
    events = parse("<a>1<a>2</a><a>3", TAGS)
    assert events.find("a").content == "1"
    assert events.find("a", complete=True).content == "2"
    assert sketch(events.find_all("a", complete=False)) == ["a[1]!", "a[3]!"]


def test_a_tag_named_text_is_not_text():
    events = read("x<text>y</text>", ["text"])
    assert [(event.type, event.is_text) for event in events] == [("text", True), ("text", False)]
    assert events.find_all("text") == [events[1]]


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_result_can_be_copied_with_its_errors(clone):
    events = parse("x</c><a k=1><b>中</b>y", TAGS, tag_handlers={"b": lambda *_: {"type": "B"}})
    again = clone(events)
    assert trees(again) == trees(events) == trees(map(clone, events))
    assert [error.to_dict() for error in again.errors] == [error.to_dict() for error in events.errors]
    assert again.find("b").type == "B"


def test_a_result_is_a_list():
    events = parse("x", TAGS)
    assert isinstance(events, list)
    assert (events, events.errors) == ([{"type": "text", "content": "x"}], [])


def test_repr():
    assert repr(parse("hi<a k=1><b/>x", TAGS)) == (
        "[Event('text', 'hi'), Event('a', 'x', attrs={'k': '1'}, children=['b'], complete=False)]"
    )
    assert len(repr(parse("x" * 1000))) < 120


def test_very_deep_nesting_needs_no_recursion():
    depth = 100_000
    [event] = parse("<a>" * depth + "</a>" * depth, [Tag("a", children=["a"])])
    assert len(event.find_all("a")) == depth - 1
    assert event.to_tree()["children"][0]["start"] == 3
    assert pickle.loads(pickle.dumps(event)) == event
