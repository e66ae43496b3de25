"""`openai_chunks` and `openai_sse`: what a client that trusts them ends up with."""

import json

import pytest
from pydantic import BaseModel

from sxml import read_stream
from tests.messages.wire import CALLS, anthropic_events, chat_events, chunk, fragment


def received(response, **options):
    """The source's message, each call's joined arguments, and the finish reason."""
    stream, arguments = read_stream(response, **options), []
    for part in stream.openai_chunks():
        [choice] = part["choices"]
        for call in choice["delta"].get("tool_calls", ()):
            arguments += [""] * (call["index"] == len(arguments))
            assert call["index"] == len(arguments) - 1  # never back to an earlier call
            arguments[-1] += call["function"].get("arguments", "")
    return stream.message, arguments, choice["finish_reason"]


def parsed(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return None


@pytest.mark.parametrize(
    "raw",
    [
        '{"a" : 1.50, "b": ["x", {"c": "y"}] , }',
        '{"a": [1, "two",], "b": 3}',
        '{"code": "one\\ttwo\nthree"}',
        '{"path": "C:\\users\\data", "n": 1}',
        '{"a": "\\ud83e\\udd94 \\u00e9 \\/ 北\n"}',
        "{'a': 'x'}",
        '{"a": "x", b: True}',
        '{"a": "x" /* "y" */, "b": 2}',
        '{"a": "x"} Done.',
        '```json\n{"a": "x"}\n```',
        '"{\\"a\\": 1}"',
        "null",
        "",
    ],
)
@pytest.mark.parametrize("events", [chat_events, anthropic_events])
def test_a_client_gets_the_repaired_arguments(raw, events):
    for pieces in [list(raw), *([raw[:at], raw[at:]] for at in range(len(raw)))]:
        message, arguments, finish = received(events([("c0", "f", pieces), CALLS[1]]))
        good = [call.arguments for call in message.tool_calls]
        assert len(good) == 2
        assert [value for value in map(parsed, arguments) if isinstance(value, dict)] == good
        assert (finish, len(arguments)) == ("tool_calls", 2), pieces


def test_arguments_stream_on_as_they_were_written():
    pieces = ['{"code":  "one', " two\\u00", 'e9", "n": 1', "}"]
    chunks = read_stream(chat_events([("c", "f", pieces)])).openai_chunks()
    calls = [call for part in chunks for call in part["choices"][0]["delta"].get("tool_calls", ())]
    assert [call["function"]["arguments"] for call in calls] == [
        *("", '{"code":  "one', " two", '\\u00e9", "n', '": 1}')
    ]


class Pay(BaseModel):
    amount: int


@pytest.mark.parametrize(
    ("response", "options", "finish"),
    [
        (chat_events([("c", "f", ['{"a": "x"}'])], "length"), {}, "length"),
        (chat_events([("c", "f", ['{"a": "x"}'])])[:-2], {}, "length"),
        (chat_events([("c", "f", ['{"a": "x'])]), {}, "length"),
        (chat_events([("c", "f", ['{"a": "x"}', ', "b": 1}'])]), {}, "stop"),
        (chat_events([("c", "f", ['["x"]'])]), {}, "stop"),
        (chat_events([("c", "Pay", ['{"amount": "all"}'])]), {"tools": [Pay]}, "stop"),
        (list('<tool_call>{"name": "f", "arguments": {"a": "x"}'), {"dialect": "hermes"}, "length"),
    ],
)
def test_the_arguments_of_a_bad_call_never_parse(response, options, finish):
    message, arguments, reason = received(response, **options)
    assert (len(message.invalid_calls), reason) == (1, finish)
    assert not any(map(parsed, arguments))


def test_a_sloppy_call_in_a_dialect():
    text = '<tool_call>{"name": "f", "arguments": {"a": "x\ny",}}</tool_call>'
    _, arguments, finish = received(list(text), dialect="hermes")
    assert ([*map(parsed, arguments)], finish) == ([{"a": "x\ny"}], "tool_calls")


def test_arguments_that_the_server_replaces_are_not_passed_off_as_good():
    _, arguments, finish = received(
        [fragment('{"a":"x"}', "f", id="c"), fragment('{"b":"y"}'), chunk("stop")]
    )
    assert ([*map(parsed, arguments)], finish) == ([None, {"b": "y"}], "stop")
