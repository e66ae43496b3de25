"""Write a reply as each family's chat template would, and make up replies to write."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from html import escape

from sxml import dialect_for


def as_json(value):
    return json.dumps(value, ensure_ascii=False)


def as_text(value):
    return value if isinstance(value, str) else as_json(value)


def each(template, arguments):
    return "".join(template(key, value) for key, value in arguments.items())


def envelope(name, arguments, key="arguments"):
    return as_json({"name": name, key: arguments})


def function_xml(name, arguments, frame):
    parameters = each(lambda k, v: f"<parameter={k}>{frame}{as_text(v)}{frame}</parameter>\n", arguments)
    return f"<function={name}>\n{parameters}</function>"


def invoke_xml(name, arguments, prefix=""):
    def parameter(key, value):
        stated = f' string="{as_json(isinstance(value, str))}"' if prefix else ""
        return f'<{prefix}parameter name="{key}"{stated}>{as_text(value)}</{prefix}parameter>\n'

    return f'<{prefix}invoke name="{name}">\n{each(parameter, arguments)}</{prefix}invoke>\n'


def glm(name, arguments, gap):
    pairs = each(
        lambda k, v: f"<arg_key>{k}</arg_key>{gap}<arg_value>{as_text(v)}</arg_value>{gap}", arguments
    )
    return f"<tool_call>{name}{gap}{pairs}</tool_call>"


def kimi_k3(name, arguments):
    def argument(key, value):
        head = f'key="{escape(key)}" type="{type_name(value)}"'
        return f"<|open|>argument {head}<|sep|>{as_text(value)}<|close|>argument<|sep|>"

    return f'<|open|>call tool="{name}" index="1"<|sep|>{each(argument, arguments)}<|close|>call<|sep|>'


def gemma_value(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{gemma_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(gemma_value, value)) + "]"
    return f'<|"|>{value}<|"|>' if isinstance(value, str) else as_json(value)


def harmony(name, arguments):
    header = f"<|start|>assistant<|channel|>commentary to=functions.{name} <|constrain|>json"
    return f"{header}<|message|>{as_json(arguments)}<|call|>"


def python_call(name, arguments):
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


@dataclass(frozen=True)
class Style:
    """One way of writing replies in a dialect."""

    dialect: str
    call: Callable
    section: str = "{}"
    between: str = ""
    reasoning: str | None = "<think>\n{}\n</think>\n\n"
    content: str | None = "{}"
    closers: tuple = ()  # the markers that end a value, where values are not escaped
    openers: tuple = ()

    def calls(self, calls):
        return self.section.format(self.between.join(self.call(*call) for call in calls)) if calls else ""

    def reply(self, reasoning="", content="", calls=()):
        thought = self.reasoning.format(reasoning) if reasoning else ""
        return thought + (self.content.format(content) if content else "") + self.calls(calls)


FUNCTION_MARKERS = {"closers": ("</parameter>", "</function>"), "openers": ("<parameter=", "<function=")}
DEEPSEEK_SECTION = "<｜tool▁calls▁begin｜>{}<｜tool▁calls▁end｜>"

STYLES = {
    "hermes": Style("hermes", lambda n, a: f"<tool_call>\n{envelope(n, a)}\n</tool_call>", between="\n"),
    "qwen-xml": Style(
        "qwen-xml",
        lambda n, a: "<tool_call>\n" + function_xml(n, a, "\n") + "\n</tool_call>",
        between="\n",
        **FUNCTION_MARKERS,
    ),
    "function-xml": Style("function-xml", lambda n, a: function_xml(n, a, "\n"), **FUNCTION_MARKERS),
    "nemotron": Style("nemotron", envelope, "<TOOLCALL>[{}]</TOOLCALL>", ", "),
    "seed-oss": Style(
        "seed-oss",
        lambda n, a: f"<seed:tool_call>\n{function_xml(n, a, '')}\n</seed:tool_call>",
        between="\n",
        reasoning="<seed:think>{}</seed:think>",
        **FUNCTION_MARKERS,
    ),
    "invoke": Style(
        "invoke",
        invoke_xml,
        "<minimax:tool_call>\n{}</minimax:tool_call>",
        closers=("</parameter>", "</invoke>"),
        openers=("<parameter", "<invoke"),
    ),
    "glm": Style(
        "glm", lambda n, a: glm(n, a, ""), closers=("</arg_value>", "</tool_call>"), openers=("<arg_key>",)
    ),
    "glm 4.5": Style(
        "glm", lambda n, a: glm(n, a, "\n"), closers=("</arg_value>", "</tool_call>"), openers=("<arg_key>",)
    ),
    "deepseek": Style(
        "deepseek",
        lambda n, a: f"<｜tool▁call▁begin｜>{n}<｜tool▁sep｜>{as_json(a)}<｜tool▁call▁end｜>",
        DEEPSEEK_SECTION,
    ),
    "deepseek v3": Style(
        "deepseek",
        lambda n, a: (
            f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>{n}\n```json\n{as_json(a)}\n```<｜tool▁call▁end｜>"
        ),
        DEEPSEEK_SECTION,
        "\n",
    ),
    "dsml": Style(
        "dsml",
        lambda n, a: invoke_xml(n, a, "｜DSML｜"),
        "\n\n<｜DSML｜tool_calls>\n{}</｜DSML｜tool_calls>",
        closers=("</｜DSML｜parameter>", "</｜DSML｜invoke>"),
        openers=("<｜DSML｜parameter", "<｜DSML｜invoke"),
    ),
    "kimi-k2": Style(
        "kimi-k2",
        lambda n, a: (
            f"<|tool_call_begin|>functions.{n}:0<|tool_call_argument_begin|>{as_json(a)}<|tool_call_end|>"
        ),
        "<|tool_calls_section_begin|>{}<|tool_calls_section_end|>",
    ),
    "kimi-k3": Style(
        "kimi-k3",
        kimi_k3,
        "<|open|>tools<|sep|>{}<|close|>tools<|sep|><|close|>message<|sep|>",
        reasoning="<|open|>think<|sep|>{}<|close|>think<|sep|>",
        content="<|open|>response<|sep|>{}<|close|>response<|sep|>",
        closers=("<|close|>argument<|sep|>", "<|close|>call<|sep|>"),
        openers=("<|open|>argument", "<|open|>call"),
    ),
    "harmony": Style(
        "harmony",
        harmony,
        reasoning="<|channel|>analysis<|message|>{}<|end|>",
        content="<|start|>assistant<|channel|>commentary<|message|>{}<|end|>",
    ),
    "mistral": Style(
        "mistral", lambda n, a: f"[TOOL_CALLS]{n}[ARGS]{as_json(a)}", reasoning="[THINK]{}[/THINK]"
    ),
    "mistral v3": Style("mistral", envelope, "[TOOL_CALLS] [{}]", ", ", "[THINK]{}[/THINK]"),
    "llama": Style("llama", lambda n, a: envelope(n, a, "parameters"), "{}", "; ", None, None),
    "llama 3.1": Style("llama", lambda n, a: f"<function={n}>{as_json(a)}</function>", reasoning=None),
    "llama 4": Style("llama", python_call, "[{}]", ", ", None, None),
    "firefunction": Style("firefunction", envelope, "functools[{}]", ", ", None),
    "gemma4": Style(
        "gemma4",
        lambda n, a: f"<|tool_call>call:{n}{gemma_value(a)}<tool_call|>",
        reasoning="<|channel>thought\n{}\n<channel|>",
        closers=('<|"|>',),
    ),
}

TYPE_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
AWKWARD = [
    *(
        "word",
        " ",
        "  ",
        "\n",
        "\n\n",
        "\t",
        "0047",
        "true",
        "null",
        "1e5",
        "é",
        "東京",
        "🦔",
        "\u2028",
        "\x00",
    ),
    *(
        '"',
        "'",
        '"""',
        "\\",
        "\\n",
        "\\u00e9",
        "{",
        "}",
        "[",
        "]",
        "(",
        ")",
        ",",
        ":",
        ";",
        "=",
        "<",
        ">",
        "</",
    ),
    *("`", "```", "```json\n", "&amp;", "<think>", "</think>", '{"name": "f", "arguments": {}}'),
]


def type_name(value):
    return TYPE_NAMES.get(type(value), "null")


def tools_for(calls):
    def definition(name, arguments):
        properties = {key: {"type": type_name(value)} for key, value in arguments.items()}
        return {"type": "function", "function": {"name": name, "parameters": {"properties": properties}}}

    return [definition(*call) for call in calls]


def markers_of(dialect):
    """The markers that a dialect's public data shows."""
    dialect = dialect_for(dialect)
    of_calls = [marker for form in dialect.calls for marker in (*form.starts, *form.leads, *form.ends)]
    return [
        *of_calls,
        *(marker for pair in (*dialect.reasoning, *dialect.answer) for marker in pair),
        *dialect.stop,
        *dialect.ignore,
    ]


def random_string(rng, style):
    """Markers too. Where nothing is escaped a word follows each, or the format could not carry the string."""
    markers = [*markers_of(style.dialect), *style.closers, *style.openers]
    markers = [f"{marker}a{marker}" if marker == '<|"|>' else marker for marker in markers]  # quotes pair up
    pieces = [
        rng.choice(markers) + ("! " if style.closers else "") if rng.random() < 0.3 else rng.choice(AWKWARD)
        for _ in range(rng.randrange(7))
    ]
    return "".join(pieces)


def random_value(rng, style, depth=0):
    kind = rng.randrange(5 if depth > 1 else 7)
    if kind < 3:
        return random_string(rng, style)
    if kind < 5:
        return rng.choice([0, -7, 10**22, 2.5, 1e-05, -1e21, True, False, None])
    items = [random_value(rng, style, depth + 1) for _ in range(rng.randrange(3))]
    return items if kind == 5 else dict(zip(["name", "key with space"], items, strict=False))


def random_calls(rng, style):
    def arguments():
        keys = rng.sample(["path", "name", "arguments", "text_2", "城市"], rng.randrange(4))
        return {key: random_value(rng, style) for key in keys}

    return [(name, arguments()) for name in rng.sample(["save", "get-time", "fs.read_2"], rng.randint(1, 3))]


def random_reply(rng, style):
    """Reasoning, content and calls that the style can write."""
    sentences = ["", "Let me look.", "If a < b, then [b] wins.\n\n  So: `x`", "東京の天気 🦔"]
    reasoning = rng.choice(sentences) if style.reasoning else ""
    return reasoning, rng.choice(sentences) if style.content else "", random_calls(rng, style)
