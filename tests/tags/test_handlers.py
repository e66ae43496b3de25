"""Tag handlers."""

from types import MappingProxyType

import pytest

from sxml import ListSink, ParseError, SxmlConfig, SxmlParser, Tag, parse
from tests.tags.helpers import outline, read, sketch, streaming, write_all
from tests.tags.soup import drop


def calls_of(text, legal_tags, name="a", **options):
    """What the handler of `name` is given, when the text comes a character at a time."""
    calls = []

    def handler(tag_name, attrs, children):
        calls.append((tag_name, attrs, sketch(children)))
        return {}

    write_all(SxmlParser(legal_tags=legal_tags, tag_handlers={name: handler}, **options), text)
    return calls


@pytest.mark.parametrize("tags", [["a", "b"], [streaming("a"), streaming("b")], None])
def test_a_handler_runs_once_with_text_and_elements_in_order(tags):
    assert calls_of("<a k=1>x<b>1</b><b/>y</a>", tags) == [("a", {"k": "1"}, ["x", "b[1]", "b[]", "y"])]


@pytest.mark.parametrize(("trim", "blank"), [(True, " "), ("newline", "\n")])
def test_trim_keeps_inner_whitespace_on_its_side_of_a_child(trim, blank):
    [(_, _, children)] = calls_of(f"<a>\nx{blank}<b/>y\n</a>", [Tag("a", trim=trim), "b"])
    assert children == [f"x{blank}", "b[]", "y"]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("<a>x", ["a"]),
        ("<a>x", [streaming("a")]),
        ("<b><a>x</b>", ["a", "b"]),
        ("<a><b>x</a>", [Tag("a", children=["b"])]),
        ("<a>[1</a>", [Tag("a", body="json")]),
        ("<b><c><a/></c></b>", None),
    ],
)
def test_a_handler_never_runs_for_what_is_incomplete_or_text(text, tags):
    assert calls_of(text, tags) == []


def test_a_handler_runs_once_for_the_child_of_an_opener_that_turns_into_text():
    assert calls_of("<b><a>x</a>", ["a", Tag("b", unclosed="text")]) == [("a", {}, ["x"])]


def test_a_handler_runs_for_an_element_that_a_stop_string_closed():
    assert calls_of("<a>x", [Tag("a", unclosed="close")]) == [("a", {}, ["x"])]


def test_a_handler_follows_ignore_case():
    assert calls_of("<A/>", ["a"], ignore_case=True) == [("a", {}, [])]


def test_the_mapping_becomes_the_flat_shape_and_the_type():
    def handler(name, attrs, children):
        return MappingProxyType({"type": "sum", "total": int(attrs["n"]) + int(children[0]["content"])})

    events = read("<a n=1>2</a>", ["a"], tag_handlers={"a": handler})
    [event] = events
    assert event == {"type": "sum", "total": 3}
    assert (event.type, event.tag, event.content, event.attrs) == ("sum", "a", "2", {"n": "1"})
    assert events.find("a") is events.find("sum") is event


def test_a_mapping_without_a_type_leaves_the_type():
    [event] = read("<a/>", ["a"], tag_handlers={"a": lambda *_: {}})
    assert (event.type, dict(event), bool(event)) == ("a", {}, True)


def test_a_handler_can_be_an_object_with_build():
    class Builder:
        def build(self, tag_name, attrs, children):
            return {"type": tag_name.upper()}

    assert read("<a/>", ["a"], tag_handlers={"a": Builder()}) == [{"type": "A"}]


def test_a_child_with_a_handler_is_its_own_flat_dict():
    [event] = read("<a><b>1</b></a>", ["a", "b"], tag_handlers={"b": lambda *_: {"type": "n", "n": 1}})
    assert event["b"] == {"type": "n", "n": 1}


def test_what_a_handler_keeps_or_changes_does_not_change_the_event():
    shape = {"type": "kept"}

    def handler(name, attrs, children):
        attrs.clear()
        children.clear()
        return shape

    [event] = parse("<a k=1><b/></a>", ["a", "b"], tag_handlers={"a": handler})
    shape["type"] = "changed"
    assert (event, event.attrs, len(event.children)) == ({"type": "kept"}, {"k": "1"}, 1)


@pytest.mark.parametrize("tag", ["a", streaming("a")])
def test_none_drops_the_element_and_text_does_not_join_across_it(tag):
    assert outline("x<a>1</a>y<b>p<a>2</a>q</b>", [tag, "b"], tag_handlers={"a": drop}) == ["x", "y", "b[pq]"]


def test_a_handler_gets_the_text_on_each_side_of_a_dropped_child():
    handlers = {"a": lambda name, attrs, children: {"parts": sketch(children)}, "b": drop}
    assert read("<a>x<b>1</b>y</a>", ["a", "b"], tag_handlers=handlers) == [{"parts": ["x", "y"]}]


@pytest.mark.parametrize(("tag", "kinds"), [("a", []), (streaming("a"), ["open", "text", "close"])])
def test_a_dropped_element_has_only_the_deltas_that_were_already_sent(tag, kinds):
    config = SxmlConfig([tag], tag_handlers={"a": drop})
    assert [delta.kind for delta in config.stream(["<a>1</a>"])] == kinds


def test_a_handler_that_returns_something_else_is_named():
    with pytest.raises(TypeError, match="handler of 'a' returned 'x'"):
        parse("<a/>", ["a"], tag_handlers={"a": lambda *_: "x"})


@pytest.mark.parametrize("error", [KeyError("k"), KeyboardInterrupt(), ParseError("the handler's own")])
def test_an_exception_reaches_the_caller_unchanged(error):
    def fail(*_):
        raise error

    before = dict(vars(error))
    config, sink = SxmlConfig(["a", "b"], tag_handlers={"a": fail}), ListSink()
    for run in config.parse, SxmlParser(config, sink=sink).write:
        with pytest.raises(type(error)) as raised:
            run("<b/><a/>")
        assert raised.value is error
        assert vars(error) == before
    assert sketch(sink.events) == ["b[]"]


def test_a_handler_can_parse_with_the_same_config():
    def handler(name, attrs, children):
        return {"inner": sketch(config.parse(attrs["text"]))}

    config = SxmlConfig(["a", "b"], tag_handlers={"a": handler})
    assert config.parse("<a text='<b>1</b>'/>") == [{"inner": ["b[1]"]}]
