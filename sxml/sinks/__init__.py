"""Where a parser's results go. Each sink is one view of them, and knows nothing of syntax."""

from sxml.sinks.base import Sink
from sxml.sinks.callbacks import CallbackSink
from sxml.sinks.lists import ListSink
from sxml.sinks.patches import PatchSink

__all__ = ["CallbackSink", "ListSink", "PatchSink", "Sink"]
