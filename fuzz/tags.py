"""The tag parser, under any config, against the promises; and calls that quote their own markup."""

import random
import re
import zlib
from functools import lru_cache

import pytest

from fuzz.inputs import pack, unpack
from sxml import PatchSink, SxmlError, SxmlParser
from tests.support import random_split
from tests.tags import soup
from tests.tags.calls import check_calls
from tests.tags.promises import check_promises

WORDS = [
    *(tag for name in soup.NAMES for tag in (f"<{name}>", f"</{name}>", f"<{name}/>", f"<{name} ")),
    *(marker for pair in soup.MARKERS for marker in pair),
    *soup.ATTRIBUTES,
    *soup.PHRASES,
    *soup.VALUES,
    *soup.WIDTHS[-1],
]


def seeds():
    for number in range(200):
        rng = random.Random(number)
        yield pack(number, soup.random_soup(rng, soup.random_config(rng)).encode())


def check(data):
    """The whole oracle costs ten times as much as the first two promises, so it gets one input in eight."""
    number, rng, body = unpack(data)
    config, text = _config(number), body.decode(errors="replace")
    chunks = soup.random_chunks(rng, text)
    if zlib.crc32(data) % 8 == 0:
        check_promises(config, text, chunks, rng.choice([None, None, "length"]), rng)
    if zlib.crc32(data) % 4 == 1:
        check_calls(random.Random(data))
    if config.error_strategy != "strict" and rng.random() < 0.3:
        chunks = random_split(body, rng)  # perhaps not UTF-8
    try:
        parsed = config.parse(text)
    except SxmlError as error:
        with pytest.raises(type(error), match=re.escape(str(error))):
            _stream(config, chunks, rng)
        return
    events, deltas = _stream(config, chunks, rng)
    assert [event.to_tree() for event in events] == [event.to_tree() for event in parsed]
    assert "".join(d.text for d in deltas if not d.path) == "".join(e.content for e in parsed if e.is_text)
    assert config.tag_handlers or "".join(text[event.start : event.end] for event in parsed) == text


@lru_cache(maxsize=4096)
def _config(number):
    return soup.random_config(random.Random(number))


def _stream(config, chunks, rng):
    parser, events, deltas = SxmlParser(config, sink=PatchSink(backtrack=rng.random() < 0.7)), [], []
    parser.on_delta(deltas.append)
    for chunk in chunks:
        parser.write(chunk)
        for patch in parser if rng.random() < 0.7 else ():
            patch.apply(events)
    parser.end()
    for patch in parser:
        patch.apply(events)
    return events, deltas
