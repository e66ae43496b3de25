"""MessageParser on one call with a file as its argument, against expat on the same tokens.

Both sides make a parser for each message and end it. expat gets its text escaped, and an empty handler.
"""

from functools import cache

import pytest

from bench.corpus import texts, tokens
from bench.peers import expat_reader
from sxml import MessageParser, dialect_for
from tests.dialects.render import STYLES, tools_for

SIZES = {"200 B": 200, "10 kB": 10_000, "1 MB": 1_000_000}
WAYS = [name for name, style in STYLES.items() if name in (style.dialect, "llama 4")]
CHARACTERS_IN_A_RUN = 100_000


@cache
def files_of(size):
    """Different stretches of model output: prose, code and lists, in English and Japanese."""
    text = "\n".join(texts()).replace("</", "< /").replace("<function=", "").replace("<parameter=", "")
    text = text.replace("<tool_call>", "") * (size // len(text) + 1)
    count = max(CHARACTERS_IN_A_RUN // size, 1)
    step = (len(text) - size) // count
    return [text[index * step : index * step + size] for index in range(count)]


@pytest.mark.parametrize("contender", ["sxml", "expat"])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("way", WAYS)
def test_write(race, way, size, contender):
    calls = [("write_file", {"path": "notes/today.md", "content": text}) for text in files_of(SIZES[size])]
    dialect, tools = dialect_for(STYLES[way].dialect), tools_for(calls[:1])
    messages = [tokens(STYLES[way].reply(calls=[call])) for call in calls]

    def with_sxml():
        for pieces in messages:
            parser = MessageParser(dialect, tools)
            for piece in pieces:
                parser.write(piece)
            parser.end("stop")
        return parser.message

    run = with_sxml if contender == "sxml" else expat_reader(messages)
    count = sum(map(len, messages))
    message = race(f"{way}: a call of {size}", contender, run, count=count, unit="token", goal=0.5, rounds=7)
    assert contender == "expat" or message.tool_calls[0].arguments == calls[-1][1]
