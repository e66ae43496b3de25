"""The ways in which models write tool calls. Each is data, with one compiled reader for every dialect."""

from sxml.messages.dialects.forms._base import Form
from sxml.messages.dialects.forms._envelopes import JsonCalls
from sxml.messages.dialects.forms._gemma_calls import BraceCalls
from sxml.messages.dialects.forms._harmony import HarmonyMessages
from sxml.messages.dialects.forms._json_calls import NamedJsonCalls
from sxml.messages.dialects.forms._python_calls import PythonCalls
from sxml.messages.dialects.forms._section import Section
from sxml.messages.dialects.forms._tagged_calls import TaggedCalls
from sxml.messages.dialects.forms.opener import Opener

__all__ = [
    "BraceCalls",
    "Form",
    "HarmonyMessages",
    "JsonCalls",
    "NamedJsonCalls",
    "Opener",
    "PythonCalls",
    "Section",
    "TaggedCalls",
]
