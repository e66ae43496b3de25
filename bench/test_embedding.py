"""What a host program pays: the import, and parsing from several threads."""

import subprocess
import sys
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench import corpus
from bench.test_tags import WHOLE, each

IMPORT = """
from time import perf_counter
start = perf_counter()
import sxml
imported = perf_counter()
sxml.SxmlParser
print(imported - start, perf_counter() - start)
"""


def test_import(race):
    times, notes = [], {}

    def run():
        times.append(
            [float(word) for word in subprocess.check_output([sys.executable, "-c", IMPORT]).split()]
        )
        for name, column in zip(("import, ms", "with SxmlParser, ms"), zip(*times, strict=True), strict=True):
            notes[name] = round(min(column) * 1000, 1)

    race("Start Python and import sxml", "sxml", run, rounds=10, notes=notes)


FIRST_CALL = """
from time import perf_counter
start = perf_counter()
from sxml import MessageParser
parser = MessageParser("qwen3:8b")
parser.write('On it.<tool_call>{"name": "ls", "arguments": {"dir": "/"}}</tool_call>')
parser.end("stop")
assert parser.message.tool_calls
print(perf_counter() - start)
"""


def test_first_call(race):
    times, notes = [], {}

    def run():
        times.append(float(subprocess.check_output([sys.executable, "-c", FIRST_CALL])))
        notes["from the import to the call, ms"] = round(min(times) * 1000, 1)

    race("Start Python and read a first call with MessageParser", "sxml", run, rounds=10, notes=notes)


def test_two_threads(race):
    """Only a free-threaded Python can gain."""
    shares = [[text.encode().decode() for text in corpus.texts()] * 50 for _ in range(2)]
    parse_all = partial(each, WHOLE.parse)
    alone = min(timeit.repeat(lambda: list(map(parse_all, shares)), number=1, repeat=10))
    with ThreadPoolExecutor(2) as pool:

        def run():
            list(pool.map(parse_all, shares))

        notes = {"speed over one thread": f"{alone / min(timeit.repeat(run, number=1, repeat=10)):.2f}x"}
        count = sum(map(len, shares))
        race("Parse in two threads", "sxml", run, count=count, unit="text", rounds=10, notes=notes)
