"""Branches of the compiled code that only rare input takes."""

import json
import sys

import pytest

import sxml
from sxml.messages.sse import SseDecoder
from tests.messages.wire import BODIES
from tests.support import splits


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        (r"'\101\7x'", "A\x07x"),
        (r"'\q'", "\\q"),
        (r"'\xZ'", "\\xZ"),
        ("''", ""),
        ("'''a''b'c'''", "a''b'c"),
    ],
)
def test_python_strings_in_a_call(literal, value):
    for chunks in splits(f"[f(a={literal}, b=1)]"):
        parser = sxml.MessageParser("llama")
        for chunk in chunks:
            parser.write(chunk)
        parser.end("stop")
        assert [call.arguments for call in parser.message.tool_calls] == [{"a": value, "b": 1}]


def test_an_integer_past_the_interpreters_own_limit():
    parser = sxml.JsonParser(max_digits=10**6)
    with pytest.raises(sxml.LimitError, match="get_int_max_str_digits") as caught:
        parser.write(f"[1, {'9' * (sys.get_int_max_str_digits() + 1)}]")
    assert (caught.value.kind, caught.value.partial) == ("max_digits", [1])


def test_a_line_that_is_no_json_among_json_lines():
    first, second, _ = BODIES["ollama"].split(b"\n", 2)
    for chunks in splits(b"\n".join([first, b"Bad Gateway {", second, b""]).decode()):
        stream = sxml.read_stream([c.encode() if isinstance(c, str) else c for c in chunks])
        with pytest.raises(sxml.ParseError, match="Bad Gateway"):
            stream.read()
        assert stream.message.reasoning == json.loads(first)["message"]["thinking"]


def test_events_that_were_not_read_wait_for_the_next_write():
    decoder = SseDecoder()
    assert next(decoder.write(b"data: 1\n\ndata: 2\n\nda")).data == "1"
    assert [event.data for event in decoder.write(b"ta: 3\n\n")] == ["2", "3"]


def test_a_handler_gets_the_text_around_several_dropped_children():
    handlers = {"a": lambda name, attrs, parts: {"parts": [p.content for p in parts]}, "b": lambda *_: None}
    assert sxml.parse("<a>1<b/>2<b/>3</a>", tag_handlers=handlers)[0]["parts"] == ["1", "2", "3"]
