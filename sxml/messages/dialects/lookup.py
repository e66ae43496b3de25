"""From a model's name to its dialect."""

import re
from dataclasses import replace
from functools import cache, lru_cache

from sxml.messages.dialects.dialect import Dialect
from sxml.messages.dialects.families import ALL

BY_NAME = {dialect.name: dialect for dialect in ALL}

# Pattern, dialect, and whether the model's chat template opens reasoning by default. The first that
# fits wins, so fine-tunes come before their base models. In the name, each run of punctuation is one "-".
MODELS = (
    (r"swe-?(agent|smith)|openhands", "function-xml", False),
    (r"llama-?3-?1-nemotron-(51|70)b", "llama", False),
    (r"nemotron-?(3|nano-\d+b-v2)(?![\db])", "nemotron", True),
    (r"nemotron", "nemotron", False),
    (r"hermes|tongyi-deepresearch|webdancer|groq-(\d+b-)?(\d+-)?tool-use", "hermes", False),
    (r"firefunction-?v?2", "firefunction", False),
    (r"deepseek-?(chat-)?(v4-?[1-9]|v[5-9])(?![\db])", "dsml", True),
    (r"deepseek-?(chat-)?(v3-?2|v4)(?![\db])", "dsml", False),
    (r"deepseek-?(chat-)?(r1|reasoner)", "deepseek", True),
    (r"deepseek", "deepseek", False),
    (r"qwen-?3-?(coder|xml)", "qwen-xml", False),
    (r"qwen-?3-?5-(0-8|2)b", "qwen-xml", False),
    (r"qwen-?3-?[5-9](?!\d*b)", "qwen-xml", True),
    (r"qwq|qwen.*thinking", "hermes", True),
    (r"qwen", "hermes", False),
    (r"glm-?(4-?[7-9]|[5-9])(?![\db])", "glm", True),
    (r"glm-?4-?[56](?![\db])", "glm", False),
    (r"kimi-?k3", "kimi-k3", True),
    (r"kimi-?k2-?[5-9](?![\db])", "kimi-k2", True),
    (r"kimi", "kimi-k2", False),
    (r"gpt-?oss", "harmony", False),
    (r"(mi|magi|mini|dev|code)stral|[mp]ixtral|voxtral", "mistral", False),
    (r"llama-?v?[34](?!\d?b)|pythonic", "llama", False),
    (r"gemma-?4(?!b)", "gemma4", False),
    (r"seed-?oss", "seed-oss", False),
    (r"minimax(-?m2|$)", "invoke", True),
    (r"claude", "invoke", False),
)


def dialect_for(model: str | Dialect) -> Dialect:
    """The dialect of a repository id, a served name such as "qwen3:8b", or a dialect's own name."""
    if isinstance(model, Dialect):
        return model
    if not isinstance(model, str):
        raise TypeError(f"a dialect is a model's name or a Dialect, not {model!r}")
    return _find(model)


@lru_cache(maxsize=256)
def _find(model: str) -> Dialect:
    # The last part of a path says most: "meta-llama/..." and "qwen/..." host other formats too.
    for part in (model.rstrip("/").rpartition("/")[2], model):
        name = re.sub(r"[\W_]+|(?<=\d)p(?=\d)", "-", part.lower())  # some hosts write 3.1 as 3p1
        if name in BY_NAME:
            return BY_NAME[name]
        for pattern, dialect, may_open in MODELS:
            if re.search(pattern, name):
                return _with_open_reasoning(dialect) if may_open else BY_NAME[dialect]
    raise ValueError(f"no dialect is known for {model!r}; the choices are {', '.join(BY_NAME)}, or a Dialect")


@cache
def _with_open_reasoning(name: str) -> Dialect:
    return replace(BY_NAME[name], prompt_may_open_reasoning=True)
