"""The log reader's own pointer code: cutting a file into records, decoding one, and writing JSON."""

import json

from fuzz.inputs import pack, unpack
from sxml.batch._jsonl import encode
from sxml.batch._texts import read_texts
from sxml.batch.fields import TextFinder, as_fields
from sxml.batch.readers._json_values import RecordSplitter
from tests.batch.test_decoding import BAD, FRAMES, GOOD
from tests.support import random_split

WORDS = ['"out":', '"out": "', *(piece.decode() for piece in GOOD)]


def seeds():
    for number, frame in enumerate(FRAMES):
        yield pack(number, frame % b"".join(GOOD))
        yield pack(number, b"[%s,\n%s]" % (frame % b"x", frame % b"y"))
    for number, piece in enumerate(BAD):
        yield pack(number, FRAMES[0] % piece)


def check(data):
    number, rng, body = unpack(data)
    text = body.decode(errors="replace")
    assert json.loads(encode({text: [text[number % 64 :]]})) == {text: [text[number % 64 :]]}
    assert _records(random_split(body, rng), 1 + number) == _records([body], 1 + number)

    texts = [found.text for found in read_texts([body], 1, TextFinder(as_fields("out"), []))]
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return
    if isinstance(record, dict) and isinstance(record.get("out"), str):
        assert texts == [record["out"]]


def _records(chunks, limit):
    splitter = RecordSplitter(limit)
    return repr([record for chunk in chunks for record in splitter.feed(chunk)] + splitter.end())
