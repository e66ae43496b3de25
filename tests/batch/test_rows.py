import io
import json
import random

import pytest

from sxml import LimitError, SxmlConfig, Tag
from sxml.batch import parse_files, parse_many, read_rows
from sxml.batch.outputs._json_writer import encode
from tests.batch.logs import CONFIG, extracted

SOUP = [
    "<a>",
    "</a>",
    '<b k="v">',
    "</b>",
    "<j>",
    '{"x": [1]}',
    "</j>",
    "<c/>",
    "é",
    "日",
    "😀",
    '"\\\n',
    "x" * 20,
]


def inside(text, event):
    return text[event.content_start : event.content_end]


def without_empty(tree):
    tree["children"] = list(map(without_empty, tree["children"]))
    return {key: value for key, value in tree.items() if value or key not in ("attrs", "children")}


@pytest.mark.parametrize("config", [SxmlConfig(["a", "b", Tag("j", body="json")], max_nesting_depth=3), None])
def test_rows_say_what_the_parser_says_as_dicts_and_as_json(log, config):
    rng = random.Random(0)
    texts = ["".join(rng.choices(SOUP, k=rng.randint(0, 14))) for _ in range(400)]
    path = log([{"out": text} for text in texts])
    trees, columns = list(read_rows(path, config, field="out")), extracted(path, config, field="out")
    for text, tree, row in zip(texts, trees, columns, strict=True):
        events = (config or SxmlConfig()).parse(text)
        assert tree["events"] == [without_empty(event.to_tree()) for event in events]
        assert tree["errors"] == row["errors"] == [error.to_dict() for error in events.errors]
        assert row["text"] == "".join(event.content for event in events if event.is_text)
        for name in "abj":
            assert row.get(name, []) == [inside(text, one) for one in events.find_all(name) if one.complete]
            cut = [one["content"] for one in row["incomplete"] if one["tag"] == name]
            assert cut == [inside(text, one) for one in events.find_all(name) if not one.complete]
    for extract, rows in ((False, trees), (True, columns)):
        parse_files(path, config, field="out", extract=extract, output=(file := io.BytesIO()))
        assert list(map(json.loads, file.getvalue().splitlines())) == rows


def test_strings_are_written_as_the_json_module_writes_them():
    rng = random.Random(0)
    for top in (0x80, 0x100, 0xD800, 0x110000):
        for length in [*range(70), 4095, 4097, 9000]:
            codes = (rng.randrange(top) if rng.random() < 0.1 else 97 for _ in range(length))
            text = "".join(chr(code) for code in codes if not 0xD800 <= code < 0xE000)
            assert encode(text) == json.dumps(text, ensure_ascii=False)
    assert encode("\0" * 9000) == json.dumps("\0" * 9000)


def test_values_that_json_lacks_are_written_so_that_any_reader_takes_them():
    assert (
        encode({"\ud83d": [float("nan"), 10**30, -1, True, None]})
        == f'{{"\ufffd":[null,{10**30},-1,true,null]}}'
    )


def test_no_name_overwrites_a_column(log):
    record = {
        "out": "a<text>b</text><line>c</line><answer>d</answer>",
        "line": 7,
        "answer": "gold",
        "@line": 8,
    }
    config = SxmlConfig(["text", "line", "answer"])
    assert extracted(log([record]), config, field="out", keep=["line", "answer", "@line"]) == [
        {"line": 1, "@line": 7, "@answer": "gold", "@@line": 8, "text": "a"}
        | {"<text>": ["b"], "<line>": ["c"], "answer": ["d"], "incomplete": [], "errors": []}
    ]


def test_a_text_past_a_limit_keeps_what_came_before(log):
    path = log([{"out": "<answer>1</answer><think>" + "x" * 2**21}, {"out": "<answer>2</answer>"}])
    summary = parse_files(path, CONFIG, field="out", extract=True, output=(file := io.BytesIO()))
    first, second = map(json.loads, file.getvalue().splitlines())
    assert (first["file"], first["answer"], second["answer"]) == (str(path), ["1"], ["2"])
    assert [error["kind"] for error in first["errors"]] == ["max_buffer_size"]
    assert (summary.rows, summary.broken, summary.unreadable) == (2, 0, {"max_buffer_size": 1})


def test_very_deep_nesting_is_written(log):
    config = SxmlConfig(max_nesting_depth=50_000)
    path = log([{"out": "<a>" * 20_000 + "</a>" * 20_000}])
    parse_files(path, config, field="out", output=(file := io.BytesIO()))
    assert file.getvalue().count(b'"type":"a"') == 20_000


def test_parse_many_goes_on_after_a_text_that_raises():
    config = SxmlConfig([Tag("a", unclosed="close")], max_buffer_size=20)
    texts = ["<a>1</a><a>" + "x" * 30, "<a>2", "<a>3"]
    long, stopped, cut = parse_many(iter(texts), config, finish_reasons=[None, "stop", "length"])
    assert (long.find("a").content, type(long.errors[-1])) == ("1", LimitError)
    assert (stopped.find("a").complete, cut.find("a").complete) == (True, False)
    with pytest.raises(TypeError, match="list of texts"):
        parse_many("<a>1</a>", config)
