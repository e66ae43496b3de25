"""Reasoning and tool calls that a model writes in its own markup.

`families` holds the built-in dialects, as data. `_markup` reads prose and reasoning for all of them, and
hands each call to the reader of its form, in `forms/`. All of them feed the one assembler.
"""

from sxml.messages.dialects.dialect import Dialect
from sxml.messages.dialects.forms import (
    BraceCalls,
    JsonCalls,
    NamedJsonCalls,
    Opener,
    PythonCalls,
    Section,
    TaggedCalls,
)
from sxml.messages.dialects.lookup import dialect_for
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
