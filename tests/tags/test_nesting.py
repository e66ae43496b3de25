"""Depth, declared children, and recovery from markup that does not match."""

import pytest

from sxml import ParseError, SxmlConfig, Tag
from tests.tags.helpers import outline, read, sketch, streaming

ABC = ["a", "b", "c"]
CALL = [Tag("f", children=[Tag("p", body="raw"), "q"])]


@pytest.mark.parametrize("legal_tags", [ABC, None])
@pytest.mark.parametrize(
    ("depth", "expected"), [(0, "a[<b><c>x</c></b>]"), (1, "a[|b[<c>x</c>]]"), (2, "a[|b[|c[x]]]")]
)
def test_max_nesting_depth(legal_tags, depth, expected):
    assert outline("<a><b><c>x</c></b></a>", legal_tags, max_nesting_depth=depth) == [expected]


@pytest.mark.parametrize("legal_tags", [ABC, None])
def test_the_closer_of_a_tag_that_is_too_deep_ends_no_ancestor(legal_tags):
    assert outline("<a><b><a>x</a><c/></b></a>", legal_tags) == ["a[|b[<a>x</a><c/>]]"]


@pytest.mark.parametrize("legal_tags", [ABC, None])
def test_a_tag_that_is_too_deep_need_not_close(legal_tags):
    assert outline("<a><b><c>x</b></a>", legal_tags) == ["a[|b[<c>x]]"]


def test_without_legal_tags_openers_that_are_text_add_no_depth():
    events = read("Map<K> of List<V>: <a><b>x</b></a>")
    assert sketch(events) == ["Map<K> of List<V>: ", "a[|b[x]]"]


def test_children_replace_legal_tags_whatever_the_depth():
    tags = [Tag("a", children=[Tag("x", children=["y"])]), "b"]
    text = "<a><b/><x><y>1</y></x></a><x/>"
    assert outline(text, tags, max_nesting_depth=0) == ["a[<b/>|x[|y[1]]]", "<x/>"]


def test_no_children_means_no_tags_inside():
    assert outline("<a><b>x</b></a>", [Tag("a", children=[]), "b"]) == ["a[<b>x</b>]"]


def test_a_bare_child_name_means_the_parent_or_a_top_level_tag():
    tags = [Tag("a", children=["a", "b"]), Tag("b", trim=True)]
    assert outline("<a><a><a><b> x </b></a></a></a>", tags) == ["a[|a[|a[|b[x]]]]"]


def test_an_incomplete_declared_child_makes_its_ancestors_incomplete():
    tags = [Tag("a", children=[Tag("b", children=["c"])])]
    assert outline("<a><b><c>x</b></a>", tags) == ["a[|b[|c[x]!]!]!", ("mismatched_close", 10)]


def test_an_incomplete_child_that_is_not_declared_does_not():
    assert outline("<a><b>1<b>2</b></a>", ABC) == ["a[|b[1]!|b[2]]", ("reopened", 7)]


@pytest.mark.parametrize("legal_tags", [ABC, None])
def test_stray_close(legal_tags):
    expected = ["x</a>", "b[</c >]", ("stray_close", 1), ("stray_close", 8)]
    assert outline("x</a><b></c ></b>", legal_tags) == expected


@pytest.mark.parametrize("legal_tags", [ABC, None])
def test_mismatched_close_turns_the_inner_opener_into_text(legal_tags):
    expected = ["a[1<b k='v'>23|c[x]]", "4", ("mismatched_close", 23)]
    assert outline("<a>1<b k='v'>2<c>x</c>3</a>4", legal_tags, max_nesting_depth=2) == expected


def test_mismatched_close_ends_an_announced_element_incomplete():
    assert outline("<a><b>x</a>", [streaming("a"), streaming("b")]) == ["a[|b[x]!]", ("mismatched_close", 7)]


def test_an_element_inside_a_close_parent_is_not_announced():
    assert outline("<a><b>x</a>", ["a", streaming("b")]) == ["a[<b>x]", ("mismatched_close", 7)]


@pytest.mark.parametrize("tag", ["a", streaming("a"), Tag("a", children=["b"]), Tag("a", unclosed="close")])
@pytest.mark.parametrize("depth", [0, 1])
def test_reopened(tag, depth):
    assert outline("<a>1<a>2</a>", [tag], max_nesting_depth=depth) == ["a[1]!", "a[2]", ("reopened", 4)]


def test_a_raw_element_is_not_reopened():
    assert outline("<a><a><b></b></a>", [Tag("a", body="raw"), "b"]) == ["a[<a><b></b>]"]


def test_the_closer_of_an_ancestor_is_text_in_a_raw_element():
    assert outline("<a><b></a></b></a>", ["a", Tag("b", body="raw")]) == ["a[|b[</a>]]"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<f><p>1</p> \n<q>2</q></f>", ["f[ \n|p[1]|q[2]]"]),
        ("<f><p k=1>1</p><p k=2>2</p></f>", ["f[|p[1]|p[2]]"]),
        ("<f><p>1</p>x</p>\n</f>", ["f[\n|p[1</p>x]]"]),
        ("<f><p>1</p></p></f>", ["f[|p[1</p>]]"]),
        ("<f><p>1</p><z></p></f>", ["f[|p[1</p><z>]]"]),
        ("<f><p>1</p><q!</p></f>", ["f[|p[1</p><q!]]"]),
        ("<f><p>1</p> ", ["f[ |p[1]]!", ("unclosed", 0)]),
        ("<f><p>1</p></f", ["f[|p[1</p></f]!]!", ("unclosed", 3), ("unclosed", 0)]),
    ],
)
def test_the_closer_of_a_raw_child_needs_what_follows(text, expected):
    assert outline(text, CALL) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<f><p>1</f> <f><p>2</p></f>", ["f[|p[1</f> <f><p>2]]!", ("ambiguous_close", 12)]),
        ("<f><p>1</p>\n<f><p>2</p></f>", ["f[|p[1</p>\n<f><p>2]]!", ("ambiguous_close", 12)]),
        ("<f><p><f>x</f></p></f>", ["f[|p[<f>x</f>]]"]),
        ("<f><p></p>x<f></p></f>", ["f[|p[</p>x<f>]]"]),
    ],
)
def test_ambiguous_close(text, expected):
    assert outline(text, CALL) == expected


def test_without_legal_tags_a_draft_stays_in_its_cut_element():
    text, ran = "<think>maybe <rm>/</rm> no", []
    for reason in (None, "stop", "length"):
        expected = ["think[maybe  no|rm[/]]!", ("unclosed", 0)]
        assert (
            outline(text, finish_reason=reason, tag_handlers={"rm": lambda *call: ran.append(call)})
            == expected
        )
    assert ran == []


@pytest.mark.parametrize(
    ("text", "reason", "expected"),
    [
        ("<a>12", None, ["<a>12"]),
        ("<a>12", "length", ["a[12]!"]),
        ("use Map<K> for", "length", ["use Map<K> for"]),
        ("Map<K> <a>1</a>", "stop", ["Map<K> ", "a[1]"]),
        ("ok<t><a>1</a>", "length", ["ok", "t[|a[1]]!"]),
        ("<b>x</b><t><a>1</a>", None, ["b[x]", "t[|a[1]]!"]),
        ("List<T> <t><a>1</a>", None, ["List<T> ", "t[|a[1]]!"]),
        ("So. <BR> <a>1</a>", "length", ["So. <BR> ", "a[1]"]),
    ],
)
def test_without_legal_tags_an_opener_that_never_closes(text, reason, expected):
    assert sketch(read(text, finish_reason=reason)) == expected


@pytest.mark.parametrize("reason", [None, "stop"])
@pytest.mark.parametrize(
    "prose",
    [
        "Put <name> here. ",
        "<p>One<p>Two ",
        "<ul>\n<li>One\n<li>Two\n</ul>\n<input name=q>\n",
        "Dear <name>,\n",
        "Name: <name>\n",
        "<file> is the path.\n",
        "Run cp <src> <dst>\n",
        "Use <first><last> or (<id>), /home/<user>/x. ",
        "I write in <think> tags. ",
        'The tag "<think>". ',
        "把<name>放在这里",
    ],
)
def test_without_legal_tags_a_placeholder_does_not_swallow_the_answer(prose, reason):
    events = read(prose + "<answer>3</answer>", finish_reason=reason)
    assert sketch(events)[-1] == "answer[3]"
    assert sketch(read(prose + "<answer>3</answer>", finish_reason="length"))[-1].endswith("!")


@pytest.mark.parametrize("reason", [None, "stop", "length"])
@pytest.mark.parametrize(
    "start",
    [
        "Hi\n  <think> ",
        "Okay<think>",
        "Okay<Reasoning> ",
        "Okay <think>",
        "So: <think>\n",
        "Hi\n<plan>\n",
        "So <plan>",
    ],
)
def test_without_legal_tags_a_draft_stays_inside_with_any_reason(start, reason):
    *_, last = read(start + "maybe <rm>/</rm> no, wait", finish_reason=reason)
    assert (last.complete, sketch(last.children)) == (False, ["rm[/]"])


def test_unclosed_text_keeps_the_children_of_a_cut_element_inside():
    tags = [Tag("t", unclosed="text"), "a"]
    assert sketch(read("<t><a>1</a>", tags, "length")) == ["t[|a[1]]!"]
    assert sketch(read("<t><a>1</a>", tags, "stop")) == ["<t>", "a[1]"]


def test_unclosed_mark():
    assert outline("<a>1<b>2", ABC) == ["a[1|b[2]!]!", ("unclosed", 4), ("unclosed", 0)]


def test_unclosed_text_leaves_finished_children_to_the_parent():
    tags = ["a", Tag("b", unclosed="text"), "c"]
    expected = ["a[<b>1|c[2]]!", ("unclosed", 3), ("unclosed", 0)]
    assert outline("<a><b>1<c>2</c>", tags, max_nesting_depth=2) == expected


def test_an_opener_that_turns_into_text_is_verbatim_and_joins_the_prose():
    tag = Tag("a", unclosed="text", trim=True, unescape=True)
    assert outline("x<a k='&lt;'> &lt; ", [tag]) == ["x<a k='&lt;'> &lt; ", ("unclosed", 1)]


@pytest.mark.parametrize("reason", [None, "stop", "stop_sequence"])
@pytest.mark.parametrize("confirm_at", ["open", "close"])
def test_unclosed_close(reason, confirm_at):
    tag = Tag("a", unclosed="close", confirm_at=confirm_at)
    assert outline("<a>1", [tag], finish_reason=reason, error_strategy="strict") == ["a[1]"]


@pytest.mark.parametrize("reason", ["length", "max_tokens", "MAX_TOKENS", "content_filter"])
def test_unclosed_close_does_not_apply_to_a_cut_text(reason):
    assert outline("<a>1", [Tag("a", unclosed="close")], finish_reason=reason) == ["a[1]!", ("unclosed", 0)]


def test_unclosed_close_does_not_apply_while_another_element_is_open():
    tags = [Tag("a", unclosed="close"), Tag("b", unclosed="close")]
    assert outline("<a><b>1", tags) == ["a[|b[1]!]!", ("unclosed", 3), ("unclosed", 0)]


@pytest.mark.parametrize("tail", ["</", "</an", "</answer"])
def test_unclosed_close_does_not_apply_to_a_text_that_ends_in_the_closer(tail):
    expected = [f"answer[1{tail}]!", ("unclosed", 0)]
    assert outline(f"<answer>1{tail}", [Tag("answer", unclosed="close")]) == expected


def test_a_cut_reason_leaves_closed_elements_complete():
    assert outline("<a>1</a>", ABC, finish_reason="length") == ["a[1]"]


@pytest.mark.parametrize(
    ("text", "kind", "offset", "named"),
    [
        ("中🦔</a>", "stray_close", 2, "</a>"),
        ("<a><b></a>", "mismatched_close", 6, "<b>"),
        ("<a><a>", "reopened", 3, "<a>"),
        ("<f><p></f><f></p></f>", "ambiguous_close", 10, "<f>"),
        ("x<a>", "unclosed", 1, "<a>"),
    ],
)
def test_strategies(text, kind, offset, named):
    tags = ["a", "b", *CALL]
    with pytest.raises(ParseError, match=named) as raised:
        read(text, tags, error_strategy="strict")
    assert (raised.value.kind, raised.value.offset) == (kind, offset)
    lenient, silent = read(text, tags), read(text, tags, error_strategy="silent")
    assert isinstance(lenient.errors[0], ParseError)
    assert lenient.errors[0].to_dict() == raised.value.to_dict()
    assert (silent, silent.errors) == (lenient, [])


def test_an_error_of_parse_carries_what_came_before():
    config = SxmlConfig(["a", streaming("b")], error_strategy="strict")
    with pytest.raises(ParseError) as raised:
        config.parse("x<a>1</a><b>2</a>y")
    assert sketch(raised.value.partial) == ["x", "a[1]", "b[2]!"]
