"""The three push parsers behind one interface, and ways to run code that might take the process down."""

import os
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

from pydantic import BaseModel, model_validator

from sxml import JsonParser, MessageParser, PatchSink, Sink, SxmlParser, Tag
from tests.support import ROOT

TAGS = [
    Tag("think", confirm_at="open", trim=True, unescape=True),
    Tag("call", confirm_at="open", children=["path", Tag("args", body="json")]),
    "a",
]
TAG_TEXT = (
    'So é <think> 1 &lt; 2 上 </think></a><call id="1"><path>p</path><args>{"k": ["v🦔", 1]}</args></call>'
    "<a>x</a> and <a>cut"
)
JSON_TEXT = '{"rows": [{"id": 1, "text": "aé上🦔\\n"}, [2.5, null, true]], "more": "' + "x" * 80 + '"}'
CALL_TEXT = (
    '<think>Hm 上</think>So 🦔<tool_call>{"name": "Save", "arguments": {"path": "p"}}</tool_call>'
    "<tool_call><function=Save><parameter=path>q</parameter></function></tool_call>"
)


class Hooked(NamedTuple):
    """A parser that calls `hook()` from inside `write` or `end`, and a text that makes it do so."""

    make: Callable
    text: str


def _registering(method):
    def make(hook):
        parser = SxmlParser(legal_tags=TAGS, sink=PatchSink())
        getattr(parser, method)(lambda value: hook())
        return parser

    return make


def _with_handler(hook):
    return SxmlParser(legal_tags=TAGS, tag_handlers={"path": lambda *parts: {"result": hook()}})


def _with_sink(hook):
    class Ending(Sink):
        def on_end(self):
            hook()

    return SxmlParser(legal_tags=TAGS, sink=Ending())


def _subscribing(mode):
    def make(hook):
        parser = JsonParser()
        parser.on("$..*", lambda value, path: hook(), mode=mode)
        return parser

    return make


def _with_listener(hook):
    parser = JsonParser()
    parser.on_update(lambda value, complete: hook())
    return parser


def validating_tool(hook):
    class Save(BaseModel):
        path: str

        @model_validator(mode="after")
        def check(self):
            hook()
            return self

    return Save


HOOKED = {
    **{method: Hooked(_registering(method), TAG_TEXT) for method in ("on_event", "on_delta", "on_error")},
    "handler": Hooked(_with_handler, TAG_TEXT),
    "on_end": Hooked(_with_sink, TAG_TEXT),
    **{mode: Hooked(_subscribing(mode), JSON_TEXT) for mode in ("complete", "realtime", "incremental")},
    "on_update": Hooked(_with_listener, JSON_TEXT),
    "validator": Hooked(lambda hook: MessageParser("hermes", [validating_tool(hook)]), CALL_TEXT),
}
PLAIN = {
    "tags": (lambda: SxmlParser(legal_tags=TAGS), TAG_TEXT),
    "json": (JsonParser, JSON_TEXT),
    "message": (lambda: MessageParser("hermes"), CALL_TEXT),
}


def rounds(usual):
    """SXML_SOAK=100 repeats the tests of threads and of memory a hundred times as often."""
    return usual * int(os.environ.get("SXML_SOAK", "1"))


def pieces(text, size=3):
    return [text[start : start + size] for start in range(0, len(text), size)]


def feed(parser, chunks):
    for chunk in chunks:
        parser.write(chunk)
    parser.end()
    return parser


def look(parser):
    """Read all that can be read of a parser at any moment, and return it in a form to compare."""
    if isinstance(parser, JsonParser):
        return repr(parser.snapshot()), parser.path, parser.span, parser.is_finished(("rows", 0))
    if isinstance(parser, MessageParser):
        message = parser.message
        calls = [(call.name, dict(call.arguments)) for call in message.tool_calls + message.partial_calls]
        return message.content, message.reasoning, message.raw, calls
    return [error.kind for error in parser.errors], parser.is_end


def look_and_pull(parser):
    """As one of several readers, who gets only some of the patches."""
    look(parser)
    for patch in parser if isinstance(parser, SxmlParser) else ():
        patch.to_dict()


def result(parser):
    """All that a finished parser has read."""
    if not isinstance(parser, SxmlParser):
        return look(parser)
    events = []
    for patch in parser:
        patch.apply(events)
    return [event.to_tree() for event in events], look(parser)


def run_alone(function, *arguments):
    """Call a test module's function in a new process, so that a crash fails one test and no more."""
    code = f"from {function.__module__} import {function.__name__} as run; run(*{arguments!r})"
    command = [sys.executable, "-X", "faulthandler", "-c", code]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout[-500:]}\n{done.stderr[:6000]}"
