"""Events that are read by their likeness to the one before give what decoding them gives."""

import json
import random

import pytest

from sxml import ParseError, read_stream
from tests.messages.wire import EVENTS, chunk, sse

TEXTS = ["a", "", '"', "\\", "北", "🦔", "\ud83e", "\udd94", '","content":"x', "\n", "{", "}", " "]
KEYS = {"content", "reasoning_content", "arguments", "text", "thinking", "partial_json", "delta"}


def varied(value, rng):
    if isinstance(value, list):
        return [varied(item, rng) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: rng.choice(TEXTS) if key in KEYS and isinstance(item, str) else varied(item, rng)
        for key, item in value.items()
    }


def outcome(response):
    stream = read_stream(response)
    return list(stream), stream.message


@pytest.mark.parametrize("name", ["chat", "anthropic", "responses"])
def test_bytes_and_dicts_agree(name):
    rng = random.Random(name)
    for _ in range(60):
        events = []
        for event in EVENTS[name]:
            is_delta = "delta" in event.get("type", "delta") and '"id": "c' not in json.dumps(event)
            events += [event, *(varied(event, rng) for _ in range(is_delta * rng.randrange(6)))]
        noisy = [{"sequence_number": n, **e, "obfuscation": "x" * (n % 5)} for n, e in enumerate(events)]
        body = "".join(f"data: {json.dumps(e)[:-1]}{' ' * rng.randrange(3)}}}\n\n" for e in noisy)
        assert outcome(body.encode()) == outcome(events)


def test_a_run_ends_at_any_other_change():
    events = [chunk(content="a"), chunk(content="b"), chunk(content="c"), chunk(index=1, content="x")]
    events += [chunk(content="d"), chunk(content="e", refusal="no"), chunk("length", content="f")]
    message = read_stream(sse(events)).read()
    assert (message.content, message.refusal, message.finish_reason) == ("abcdef", "no", "length")


def test_a_broken_event_in_a_run_is_reported():
    good = sse([chunk(content="a")])
    for end in range(7, len(good) - 2):
        with pytest.raises(ParseError):
            read_stream([good * 3, good[:end] + b"\n\n"]).read()
    assert read_stream([good * 3, good.replace(b'"a"', b'"\xff"')]).read().content == "aaa\ufffd"
