"""Parse the tags, JSON and tool calls in language model output, as it streams."""

from importlib import import_module

_LAZY = {
    "sxml.errors": "SxmlError ParseError IncompleteError LimitError",
    "sxml._events": "Event ParseResult",
    "sxml._updates": "Delta Patch KEEP",
    "sxml.tag": "Tag",
    "sxml.config": "SxmlConfig parse",
    "sxml.parser": "SxmlParser",
    "sxml.sinks": "Sink PatchSink CallbackSink ListSink",
    "sxml.json": "JsonParser JsonPath parse_json",
    "sxml.messages": "Message MessageDelta MessageStream ToolCall InvalidCall "
    "ProviderError read_stream iter_sse",
    "sxml.messages.dialects": "MessageParser Dialect dialect_for parse_message",
    "sxml.structured": "Partial GenerationError stream_object generate agenerate "
    "response_format tool_definition",
}
_HOMES = {name: module for module, names in _LAZY.items() for name in names.split()}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sxml' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value
