"""Texts to time: real model output where it is at hand, and generated texts otherwise."""

import json
import random
import re
from functools import cache

from tests.support import DATA

WORDS = ["so", "the", "value", "of", "x", "is", "therefore", "12", "and", "we", "check", "it", "again."]


def _assistant_turns(record):
    return [turn["content"] for turn in record["messages"] if turn["role"] == "assistant"]


def _completions(record):
    return [completion["full_model_response"] for completion in record["completions"]]


def _rollout(record):
    turns = [item for item in record["response"]["output"] if item.get("role") == "assistant"]
    return [part["text"] for turn in turns for part in turn["content"]]


LOGS = {
    "qwen25-think-answer": _completions,
    "qwen25-rl-math": lambda record: record["code"],
    "llama4-answer-loops": _completions,
    "qwen3-think-ja": lambda record: [record["ModelAnswer"]],
    "llama31-broken-think-ja": lambda record: [record["ModelAnswer"]],
    "nemo-gym-rollouts": _rollout,
    "webdancer-tool-call": _assistant_turns,
    "swesmith-function-xml": _assistant_turns,
}


def _generated():
    rng = random.Random(0)

    def prose(words):
        return " ".join(rng.choices(WORDS, k=rng.randint(1, words)))

    return [f"<think>{prose(700)}</think>\n{prose(120)}<answer>{prose(8)}</answer>" for _ in range(1000)]


@cache
def texts():
    if not DATA.is_dir():
        return _generated()
    return [
        text
        for name, texts_of in LOGS.items()
        for line in (DATA / "logs" / f"{name}.jsonl").read_bytes().splitlines()
        for text in texts_of(json.loads(line))
    ]


def tokens(text):
    """Word-sized pieces, as a model's tokenizer cuts them: tags arrive in parts."""
    return re.findall(r" ?[A-Za-z]{1,10}| ?\d{1,3}| ?[^\sA-Za-z\d]{1,2}|\s+", text)
