"""Parse the tags, JSON and tool calls in language model output, as it streams.

Each part loads when one of its names is first used.
"""

from importlib import import_module

TYPE_CHECKING = False  # `typing` alone would take most of this module's import time
if TYPE_CHECKING:
    from sxml.config import SxmlConfig, Tag, parse
    from sxml.errors import IncompleteError, LimitError, ParseError, SxmlError
    from sxml.events import KEEP, Delta, Event, ParseResult, Patch
    from sxml.json import JsonParser, JsonPath, parse_json
    from sxml.messages import (
        InvalidCall,
        Message,
        MessageDelta,
        MessageStream,
        PartialCall,
        ProviderError,
        SseEvent,
        ToolCall,
        iter_sse,
        read_stream,
    )
    from sxml.messages.dialects import Dialect, MessageParser, dialect_for, parse_message
    from sxml.parser import SxmlParser
    from sxml.sinks import CallbackSink, ListSink, PatchSink, Sink
    from sxml.structured import (
        Attempt,
        Generation,
        GenerationError,
        ObjectStream,
        Partial,
        agenerate,
        generate,
        response_format,
        stream_object,
        tool_definition,
    )

__all__ = [
    "KEEP",
    "Attempt",
    "CallbackSink",
    "Delta",
    "Dialect",
    "Event",
    "Generation",
    "GenerationError",
    "IncompleteError",
    "InvalidCall",
    "JsonParser",
    "JsonPath",
    "LimitError",
    "ListSink",
    "Message",
    "MessageDelta",
    "MessageParser",
    "MessageStream",
    "ObjectStream",
    "ParseError",
    "ParseResult",
    "Partial",
    "PartialCall",
    "Patch",
    "PatchSink",
    "ProviderError",
    "Sink",
    "SseEvent",
    "SxmlConfig",
    "SxmlError",
    "SxmlParser",
    "Tag",
    "ToolCall",
    "agenerate",
    "dialect_for",
    "generate",
    "iter_sse",
    "parse",
    "parse_json",
    "parse_message",
    "read_stream",
    "response_format",
    "stream_object",
    "tool_definition",
]

# Searched in this order, which is also from the quickest to import to the slowest.
_PARTS = (
    "errors",
    "json",
    "events",
    "config",
    "sinks",
    "parser",
    "messages",
    "messages.dialects",
    "structured",
)
_SUBPACKAGES = ("batch", "json", "messages", "sinks", "structured")

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return import_module(f"sxml.{name}")
        if name in __all__:
            for part in _PARTS:
                if hasattr(module := import_module(f"sxml.{part}"), name):
                    globals()[name] = getattr(module, name)
                    return globals()[name]
        raise AttributeError(f"module 'sxml' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
