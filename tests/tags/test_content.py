"""The options that shape an element's content: where it starts, its filters, and JSON bodies."""

import pytest

from sxml import LimitError, SxmlParser, Tag, parse
from tests.tags.helpers import outline, read, sketch, streaming

OPTIONAL = [Tag("t", optional_open=True), "a", Tag("r", body="raw")]


@pytest.mark.parametrize("tags", [["t"], [streaming("t")], [Tag("t", body="raw")], None])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x</t>y", ["t[x]", "y"]),
        ("\n x</t>", ["t[\n x]"]),
        (" \r\n<t>\nx</t>y", ["t[\nx]", "y"]),
        ("</t>y<t>z</t>", ["t[]", "y", "t[z]"]),
        ("<t/>y", ["t[]", "y"]),
        ("<ty</t>", ["t[<ty]"]),
        ("x", ["t[x]!", ("unclosed", 0)]),
        ("", ["t[]!", ("unclosed", 0)]),
    ],
)
def test_start_inside(tags, text, expected):
    assert outline(text, tags, start_inside="t") == expected


def test_a_repeated_opener_gives_its_attributes():
    [event] = read("\n<t k=1>x</t>", ["t"], start_inside="t")
    assert (event.attrs, event.start, event.content_start) == ({"k": "1"}, 0, 8)


def test_only_an_opener_at_the_start_is_absorbed():
    assert outline("x<t>y</t>", ["t"], start_inside="t") == ["t[x]!", "t[y]", ("reopened", 1)]


def test_start_inside_never_turns_back_into_text():
    assert outline("x", [Tag("t", unclosed="text")], start_inside="t") == ["t[x]!", ("unclosed", 0)]


def test_start_inside_with_literal_markers():
    assert outline(" [t]x[/T]", [Tag("t", open="[T]", close="[/T]")], start_inside="T", ignore_case=True) == [
        "t[x]"
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x</t>y", ["t[x]", "y"]),
        ("</t>", ["t[]"]),
        ("x<t>y</t>", ["x", "t[y]"]),
        ("x<a>y</a>", ["x", "a[y]"]),
        ("`<t>` x</t>y", ["t[`<t>` x]", "y"]),
        ("x `</t>` y", ["x `</t>` y"]),
        ("x</t>y</t>", ["t[x]", "y</t>", ("stray_close", 6)]),
        ("<t>x</t>y</t>", ["t[x]", "y</t>", ("stray_close", 9)]),
        ("<r></t></r>y", ["r[</t>]", "y"]),
    ],
)
def test_optional_open(text, expected):
    assert outline(text, OPTIONAL) == expected


@pytest.mark.parametrize("after", ["y", "<r>1</r>"])
def test_a_stray_raw_opener_does_not_hide_an_optional_closer(after):
    first, second = read(f"use <r> now</t>{after}", OPTIONAL)
    assert sketch([first]) == ["t[use <r> now]"]
    assert second.complete


@pytest.mark.parametrize("confirm_at", ["open", "close"])
@pytest.mark.parametrize(
    ("trim", "inside", "content"),
    [
        (False, "\n x \n", "\n x \n"),
        (True, " \t\n x  y\u3000\r\n", "x  y"),
        (True, " \n ", ""),
        ("newline", "\n x \n", " x "),
        ("newline", "\r\nx\r\n", "x"),
        ("newline", "\n\nx\n\n", "\nx\n"),
        ("newline", " \nx\n ", " \nx\n "),
        ("newline", "\n", ""),
        ("newline", "\n\n\n", "\n"),
        ("newline", "\rx\r", "\rx\r"),
    ],
)
def test_trim(confirm_at, trim, inside, content):
    [event] = read(f"<a>{inside}</a>", [Tag("a", trim=trim, confirm_at=confirm_at)])
    assert event.content == content
    assert (event.content_start, event.content_end) == (3, 3 + len(inside))


@pytest.mark.parametrize("confirm_at", ["open", "close"])
@pytest.mark.parametrize(
    ("inside", "content"),
    [
        ("&lt;&gt;&amp;&quot;&apos;", "<>&\"'"),
        ("&#65;&#x4e2d;&#X1F994;", "A中🦔"),
        ("&amp;lt;", "&lt;"),
        ("&lt;/a&gt;", "</a>"),
        (
            "a && b &nbsp; &#; &#xZ; &#xD800; &#1114112; &am",
            "a && b &nbsp; &#; &#xZ; &#xD800; &#1114112; &am",
        ),
        ("&&amp;", "&&"),
        ("\x00\x1b[0m\x7f&#7;\t\r\n", "[0m\t\r\n"),
    ],
)
def test_unescape(confirm_at, inside, content):
    assert outline(f"<a>{inside}</a>", [Tag("a", unescape=True, confirm_at=confirm_at)]) == [f"a[{content}]"]


def test_unescape_decodes_attributes_and_follows_trim():
    [event] = read("<a k='&lt;'> &#32;x&#10;\n</a>", [Tag("a", unescape=True, trim=True)])
    assert (event.attrs, event.content) == ({"k": "<"}, " x\n")


def test_filters_touch_only_their_own_element():
    tags = [Tag("a", unescape=True, trim=True), "b"]
    assert outline("&lt; <a> &l<b> &lt; </b>t; </a>", tags) == ["&lt; ", "a[&lt;|b[ &lt; ]]"]


@pytest.mark.parametrize("confirm_at", ["open", "close"])
@pytest.mark.parametrize(
    ("body", "value"),
    [
        ('{"k": "</j>"}', {"k": "</j>"}),
        (r'["\"</j>", "\\"]', ['"</j>', "\\"]),
        ('\n {"k": [1, null]} \n', {"k": [1, None]}),
        ('```json\n{"k": 1}\n```\n', {"k": 1}),
        ('"中🦔"', "中🦔"),
        ("12\n", 12),
        ("12", 12),
        ("null", None),
    ],
)
def test_json_body(confirm_at, body, value):
    event, after = read(f"<j>{body}</j>x", [Tag("j", body="json", confirm_at=confirm_at)])
    assert (event.content, event.value, event.complete, after.content) == (body, value, True, "x")


@pytest.mark.parametrize("body", ["", " ", '{"k": ', '{"k": 1} and more', '{"k": 1}{"k": 2}', "[1, 2", "{]"])
def test_a_body_that_is_not_one_json_value_is_incomplete(body):
    expected = [f"j[{body}]!", "x", ("invalid_json", 0)]
    assert outline(f"<j>{body}</j>x", [Tag("j", body="json")]) == expected


def test_an_invalid_json_child_makes_its_parent_incomplete():
    tags = [Tag("f", children=[Tag("j", body="json")])]
    assert outline("<f><j>[1</j></f>", tags) == ["f[|j[[1]!]!", ("invalid_json", 3)]


@pytest.mark.parametrize(
    ("body", "limit"), [("[" * 513, "max_depth"), ("1" * 4301, "max_digits")], ids=["depth", "digits"]
)
def test_the_limits_of_the_json_parser_hold_in_a_body(body, limit):
    with pytest.raises(LimitError, match=limit) as raised:
        parse(f"x<j>{body}</j>", [Tag("j", body="json")])
    assert sketch(raised.value.partial) == ["x", f"j[{body}]!"]


def test_a_whole_value_without_its_closer_is_incomplete():
    [event] = read('<j>{"k": 1}', [Tag("j", body="json")])
    assert (event.value, event.complete) == ({"k": 1}, False)


def test_each_snapshot_of_a_json_body_keeps_its_own_value():
    parser, snapshots = SxmlParser(legal_tags=[streaming("j", body="json")]), []
    parser.write("<j>")
    list(parser)
    for chunk in ['{"k": ["a', 'b", "c', '"]}']:
        parser.write(chunk)
        snapshots.append(parser.try_pull().update)
    assert [event.value for event in snapshots] == [{"k": ["a"]}, {"k": ["ab", "c"]}, {"k": ["ab", "c"]}]


def test_other_events_have_no_value():
    assert [event.value for event in read("1<a>2</a>", ["a"])] == [None, None]
