"""Reasoning and tool calls that a model writes in its own markup.

opener, forms, dialect    the data: how one model writes a name, a call, a reply
families, lookup          the built-in dialects, and which model uses which
tables                    compiles a dialect for the readers
reply/                    reads content and reasoning, and hands each call to...
readers/, arguments/      ...the reader of its form
parser                    the entry points
"""

from sxml.messages.dialects.dialect import Dialect
from sxml.messages.dialects.forms import (
    BraceCalls,
    JsonCalls,
    NamedJsonCalls,
    PythonCalls,
    Section,
    TaggedCalls,
)
from sxml.messages.dialects.lookup import dialect_for
from sxml.messages.dialects.opener import Opener
from sxml.messages.dialects.parser import MessageParser, markup_reader, parse_message

__all__ = [
    "BraceCalls",
    "Dialect",
    "JsonCalls",
    "MessageParser",
    "NamedJsonCalls",
    "Opener",
    "PythonCalls",
    "Section",
    "TaggedCalls",
    "dialect_for",
    "markup_reader",
    "parse_message",
]
