"""Real agent logs, against readings by regular expression that hold for these well-formed texts."""

import json
import random
import re

import pytest

from bench.corpus import LOGS
from tests.dialects.promises import calls_of, check_dialect_promises, random_chunks
from tests.support import DATA, needs_data

pytestmark = needs_data


def messages(log, dialect):
    rng = random.Random(0)
    for line in (DATA / "logs" / f"{log}.jsonl").read_bytes().splitlines():
        for text in LOGS[log](json.loads(line)):
            yield text, check_dialect_promises(dialect, text, random_chunks(rng, text))


def test_bare_function_calls():
    read = list(messages("swesmith-function-xml", "SWE-bench/SWE-agent-LM-32B"))
    assert len(read) == 103
    for text, message in read:
        content, name, body = re.fullmatch(r"(.*?)\s*<function=(\w+)>(.*)</function>\s*", text, re.S).groups()
        written = re.findall(r"<parameter=(\w+)>(.*?)</parameter>", body, re.S)
        arguments = {
            key: value[1:].removesuffix("\n") if value[:1] == "\n" else value for key, value in written
        }
        assert (message.content, calls_of(message), message.complete) == (content, [(name, arguments)], True)


@pytest.mark.parametrize("log", ["webdancer-tool-call", "nemo-gym-rollouts"])
def test_reasoning_and_json_calls(log):
    for text, message in messages(log, "Qwen/Qwen3-32B"):
        opened = text.lstrip().startswith("<think>")
        reasoning, closer, rest = (
            text.partition("<think>")[2].partition("</think>") if opened else ("", "", text)
        )
        if not opened and "</think>" in text:  # the prompt opened it
            reasoning, closer, rest = text.partition("</think>")
        content, *bodies = re.split("<tool_call>(.*?)</tool_call>", rest, flags=re.S)
        assert (message.reasoning.strip(), message.content.strip()) == (reasoning.strip(), content.strip())
        assert calls_of(message) == [
            (call["name"], call["arguments"]) for call in map(json.loads, bodies[::2])
        ]
        assert message.complete == (bool(closer) or not opened)
