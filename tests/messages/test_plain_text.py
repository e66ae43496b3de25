"""Plain text: complete unless it stops inside JSON, and never a provider's stream in disguise."""

import pytest

from sxml import read_stream
from tests.messages.wire import BODIES


@pytest.mark.parametrize(
    "text",
    [
        '[0,1) and {"a":1}',
        'On [0, 1) we get {"a": 1}.',
        'A set {x, and then ["a"]',
        'Use s.split("[") or c == "{" here.',
        "The opener is `{\"` and the other is '['.",
        "Sad :[",
        'Write {"a": 1, ... and so on.',
        "[Note] see [1] and [the docs](url",
        "int main() {\n  return 0;",
        '```json\n{"a": [1,\n```\nThat was a fragment.',
        '"An open quote',
        "data: hello\n\n",
        'data: {"a": 1}\n\n',
    ],
)
def test_prose_is_complete(text):
    message = read_stream(list(text)).read()
    assert (message.content, message.complete, message.errors) == (text, True, [])


@pytest.mark.parametrize("before", ["", "Here: ", "结果", "[0,1) and ", '{"a": 1}\n', "[Note]\n```json\n"])
@pytest.mark.parametrize("value", ['{"a": [1, {"b": "x y"}], "c": null}', '[{"a": 1}, 2]', '["a", "b"]'])
def test_text_that_stops_inside_json_is_not(before, value):
    cuts = [read_stream([before + value[:end]]).read().complete for end in range(2, len(value) + 1)]
    assert cuts == [False] * (len(value) - 2) + [True]


@pytest.mark.parametrize("text", ["{'a': 1, 'b': {\"c\": 2}, ", "Here:\n```\n{a: 1, b: [", "['a', 'b"])
def test_sloppy_json_can_be_cut_too(text):
    assert not read_stream(text).read().complete


@pytest.mark.parametrize("name", [name for name in BODIES if name not in ("gemini-array", "ollama")])
@pytest.mark.parametrize("keepends", [True, False])
def test_a_stream_that_was_decoded_to_str_does_not_pass_for_a_reply(name, keepends):
    lines = (": PROCESSING\n\n" + BODIES[name].decode()).splitlines(keepends)
    with pytest.warns(RuntimeWarning, match="pass its bytes"):
        message = read_stream(lines).read()
    assert (message.content, message.complete) == ("".join(lines), False)
    assert [error.kind for error in message.errors] == ["unknown_format"]


def test_a_whole_response_that_was_decoded_to_str_does_not_pass_either():
    body = '{"choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}]}'
    with pytest.warns(RuntimeWarning, match="pass its bytes"):
        assert not read_stream(body).read().complete
    assert read_stream('{"id": 1, "choices": [{"text": "tea"}, {"text": "milk"}]}').read().complete
