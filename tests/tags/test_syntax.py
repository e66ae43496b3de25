"""What counts as a tag."""

import pytest

from sxml import Tag
from tests.tags.helpers import outline, read, streaming


@pytest.mark.parametrize(
    ("tail", "attrs"),
    [
        (' k="it\'s" j=\'"q"\'', {"k": "it's", "j": '"q"'}),
        (' k="<a> </a>"', {"k": "<a> </a>"}),
        (' k="" j', {"k": "", "j": ""}),
        (" k j=2", {"k": "", "j": "2"}),
        (" k = 1\n\tj\r\n=\n'2' ", {"k": "1", "j": "2"}),
        (' k="1"j="2"', {"k": "1", "j": "2"}),
        (" href=/a/b?c=d&e", {"href": "/a/b?c=d&e"}),
        (" x_1-y.z:w=é 名=🦔", {"x_1-y.z:w": "é", "名": "🦔"}),
        (' k="&lt;\\"', {"k": "&lt;\\"}),
        (" k=1 k=2", {"k": "2"}),
        ("=save", {"name": "save"}),
        ('="two words" k=1', {"name": "two words", "k": "1"}),
        ("  ", {}),
    ],
)
@pytest.mark.parametrize("legal_tags", [["a"], None])
def test_attributes(tail, attrs, legal_tags):
    [event] = read(f"<a{tail}>x</a>", legal_tags)
    assert (event.attrs, event.content, event.complete) == (attrs, "x", True)


@pytest.mark.parametrize(
    "text",
    [
        *("< a>", "<a!>", "<a k=>", "<a k=1'>", '<a k=x"y">', "<a ,>", "<a / >", "<a/x>", '<a "v">'),
        *("<a k=1 =2>", "</ a>", "</a k>", "</a/>", "<>", "</>"),
        *("<", "<a", "<a ", "<a k", "<a k=", "<a k='v", "<a/", "</a"),
    ],
)
@pytest.mark.parametrize("legal_tags", [["a"], None])
def test_anything_else_is_text_and_no_error(text, legal_tags):
    assert outline(text, legal_tags, error_strategy="strict") == [text]


@pytest.mark.parametrize("broken", ["<", "<a", "<a k=", "<a k=v", '<a k="', "<a k='\"", "</a", "<a/"])
def test_scanning_resumes_after_the_bracket_of_a_broken_tag(broken):
    assert outline(f"{broken}<b>x</b>", ["a", "b"]) == [broken, "b[x]"]


@pytest.mark.parametrize("text", ["<a/>", "<a />", "<a k/>", "<a k=1/>", "<a k='1'/>", "<a></a \n>"])
@pytest.mark.parametrize("tag", ["a", streaming("a"), Tag("a", body="raw")])
def test_empty_elements(text, tag):
    assert outline(f"{text}x", [tag]) == ["a[]", "x"]


def test_the_slash_of_a_self_closing_tag_is_not_in_a_bare_value():
    assert read("<a k=x/y/>", ["a"])[0].attrs == {"k": "x/y"}


def test_a_name_matches_whole():
    assert outline("<ab>1</ab><a>2</a><abc>3</abc>", ["a", "ab"]) == ["ab[1]", "a[2]", "<abc>3</abc>"]


@pytest.mark.parametrize("nothing", [None, [], ()])
def test_without_legal_tags_every_name_is_a_tag(nothing):
    assert outline("<x.1>a</x.1><想>b</想>", nothing) == ["x.1[a]", "<想>b</想>"]


def test_tag_char_pattern():
    assert outline("<想>a</想><x-y/>", tag_char_pattern=r"\w") == ["想[a]", "<x-y/>"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`<a/>`", ["`<a/>`"]),
        ("`<a k='v'>` and `</a>`", ["`<a k='v'>` and `</a>`"]),
        ("`f()` `<a/>`", ["`f()` `<a/>`"]),
        ("`\n`<a/>`", ["`\n`<a/>`"]),
        ("`f()`<a/>`g()`", ["`f()`", "a[]", "`g()`"]),
        ("``<a/>``", ["``", "a[]", "``"]),
        ("`<a/>``", ["`", "a[]", "``"]),
        ("```<a/>`", ["```", "a[]", "`"]),
        ("`<a/>", ["`", "a[]"]),
        ("` <a/>`", ["` ", "a[]", "`"]),
        ("`<a>x</a>`", ["`", "a[x]", "`"]),
    ],
)
def test_mentions(text, expected):
    assert outline(text, ["a"]) == expected


def test_mentions_of_literal_markers_and_in_raw_text():
    tag = Tag("t", body="raw", open="[T]", close="[/T]")
    assert outline("`[T]` [T]`[/T]`[/T]", [tag]) == ["`[T]` ", "t[`[/T]`]"]


def test_literal_markers_replace_the_angle_brackets():
    tag = Tag("t", open="<|t|>", close="<|/t|>")
    assert outline("<t>a</t><|t|>b<|/t|><|t", [tag]) == ["<t>a</t>", "t[b]", "<|t"]


def test_one_literal_marker_leaves_the_other_as_it_was():
    assert outline("[T]a</t><u k=1>b;;", [Tag("t", open="[T]"), Tag("u", close=";;")]) == ["t[a]", "u[b]"]


def test_a_marker_can_both_open_and_close():
    assert outline("a$$b$$c$$d$$", [Tag("m", open="$$", close="$$")]) == ["a", "m[b]", "c", "m[d]"]


def test_the_longest_marker_wins():
    tags = [Tag("one", open="[", close="]"), Tag("two", open="[[", close="]]")]
    assert outline("[[a]] [b]", tags) == ["two[a]", " ", "one[b]"]


def test_ignore_case_gives_the_declared_name():
    tags = [Tag("Think", children=["Éa"]), Tag("t", open="Go:", close="stop")]
    assert outline("<tHINK><éA>x</ÉA></think>gO:y STOP", tags, ignore_case=True) == ["Think[|Éa[x]]", "t[y ]"]


def test_ignore_case_without_legal_tags_gives_the_name_of_the_opener():
    [event] = read("<Ab K=V>x</aB>", ignore_case=True)
    assert event == {"type": "Ab", "name": "Ab", "K": "V", "content": "x"}


@pytest.mark.parametrize(
    "fence",
    [
        "```\n<a/>\n```\n",
        "```xml\r\n<a/>\r\n```\r\n",
        "   ```\n<a/>\n   ````  \n",
        "````\n```\n<a/>\n```\n````\n",
        "```\n``` x\n<a/>\n```\n",
        "```\n<a/></a>\n    ```\n```\n",
        "```\nx = '```'\n<a/>\n```\n",
        "```<a/>\n```\n",
    ],
)
def test_skip_fences(fence):
    assert outline(f"{fence}<a/>", ["a"], skip_fences=True) == [fence, "a[]"]


@pytest.mark.parametrize("before", ["``\n", "    ```\n", "x ```\n", "```a`\n", "~~~\n"])
def test_what_opens_no_fence(before):
    assert outline(f"{before}<a/>", ["a"], skip_fences=True) == [before, "a[]"]


@pytest.mark.parametrize("legal_tags", [["a"], None])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("```\n", ""),
        ("```\n", "<a/>\n``"),
        ("```", "\n"),
        ("```\ncode\n```", ""),
        ("```\ncode```", "\n```\n"),
        ("```\ncode``` \n", "\n```py\nmore\n```\n"),
        ("```\n<a/>\ncode```\n", "\n```\n"),
        ("```\n<a/>\n```\n```\n", ""),
    ],
)
def test_an_element_in_a_fence_that_does_not_close_is_reported(before, after, legal_tags):
    text = f"{before}<a>1</a>{after}"
    assert outline(text, legal_tags, skip_fences=True) == [text, ("unclosed_fence", len(before))]


@pytest.mark.parametrize("text", ["```\n<a/>\n```", "```\n<a/>\n```\n```\ncode", "```\n<b/>"])
def test_an_example_in_a_closed_fence_is_no_error(text):
    assert outline(text, ["a"], skip_fences=True) == [text]


@pytest.mark.parametrize("element", ["<a></a>", "<a/>"])
def test_a_fence_can_start_directly_after_an_element(element):
    fence = "```\n<a>1</a>\n```\n"
    assert outline(f"{element}{fence}<a>2</a>", ["a"], skip_fences=True) == ["a[]", fence, "a[2]"]


def test_only_top_level_fences_are_skipped():
    text = "<a>\n```\n<b/></a>\n<b/>"
    assert outline(text, ["a", "b"], skip_fences=True) == ["a[\n```\n|b[]]", "\n", "b[]"]


@pytest.mark.parametrize("options", [{"start_inside": "t"}, {}])
def test_a_fence_in_an_element_that_the_prompt_opened_is_not_top_level(options):
    tags = [Tag("t", optional_open=True), "a"]
    assert outline("```\nx\n```\n</t>\n<a/>", tags, skip_fences=True, **options)[-1] == "a[]"


def test_an_unclosed_fence_ends_with_the_element_that_the_prompt_opened():
    assert outline("```\nx</t><a/>", ["t", "a"], start_inside="t", skip_fences=True) == ["t[```\nx]", "a[]"]
