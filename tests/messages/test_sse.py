"""The SSE decoder against the WHATWG rules."""

import asyncio
import io

import pytest

from sxml import LimitError, iter_sse

CASES = {
    "line ends": (b"data: a\r\n\r\ndata: b\r\rdata: c\n\n", ["a", "b", "c"]),
    "only those end a line": ("data: a\u2028b\x0b\x0c\x1c\x85c\n\n".encode(), ["a\u2028b\x0b\x0c\x1c\x85c"]),
    "one BOM, at the start": ("\ufeffdata: a\n\n\ufeffdata: b\n\n".encode(), ["a"]),
    "comments": (b"data: a\n: note\ndata: b\n\n: alone\n\n", ["a\nb"]),
    "one space": (b"data:a\n\ndata:  b: c\n\n", ["a", " b: c"]),
    "empty data": (b"data\n\ndata:\ndata:\n\nevent: x\n\n", ["", "\n"]),
    "unknown fields": (b"Data: a\ndata : b\ndatax: c\n{\n\ndata: d\n\n", ["d"]),
    "invalid UTF-8": (b"data: \xe4\xb8\xad\xe4\xb8\n\n", ["中\ufffd"]),
    "unfinished": (b"data: a\n\ndata: 12\n", ["a"]),
    "unfinished but whole": (b'data: {"a":1}', ['{"a":1}']),
}


@pytest.mark.parametrize("case", CASES)
def test_rules_under_every_split(case):
    body, expected = CASES[case]
    for pieces in [[bytes([byte]) for byte in body]] + [
        [body[:at], b"", body[at:]] for at in range(len(body))
    ]:
        events = iter_sse(pieces)
        assert [event.data for event in events] == expected
        assert events.cut == (case == "unfinished")


def test_type_resets_and_id_and_retry_persist():
    body = b"event: a\nid: 1\nretry: 5\ndata: x\n\nid: \0\nretry: 6s\ndata: y\n\nevent: b\n\nid\ndata: z\n\n"
    expected = [("a", "x", "1", 5), ("message", "y", "1", 5), ("message", "z", "", 5)]
    assert list(iter_sse(io.BytesIO(body))) == expected


def test_async():
    async def chunks():
        yield b'data: {"a"'
        yield b":1}\n\n"

    async def collect():
        return [event.json() async for event in iter_sse(chunks())]

    assert asyncio.run(collect()) == [{"a": 1}]


@pytest.mark.parametrize("piece", [b"x", b"data: x\n"])
def test_an_endless_event_is_refused(piece):
    def endless():
        yield b"data: first\n\n" * 20
        while True:
            yield piece

    seen = []
    with pytest.raises(LimitError, match="max_event_size=100"):
        seen += iter_sse(endless(), max_event_size=100)
    assert len(seen) == 20
