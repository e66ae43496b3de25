"""One result for every provider's stream: deltas as they arrive, and a `Message` at the end.

    response -> sources -> _framing -> providers/ -> _router -> _assembler -> MessageDelta, Message
                (I/O)      (bytes to   (one reader   (content   (text, calls
                           payloads)   a format)     to dialects/) and limits)

`responses` reads whole responses, and `whole` sends one down the same way. `verdict` judges every call.
`decoder` joins these steps without I/O, and `stream` drives it, sync or async. `_runs` spares the readers
the events that only add text. `views` and `openai_chunks` turn deltas into other things. Names load on first
use, so that the log reader can import `responses` alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sxml.messages._assembler import MessageDelta, PartialCall
    from sxml.messages.message import InvalidCall, Message, ProviderError, ToolCall
    from sxml.messages.sse import SseEvent, iter_sse
    from sxml.messages.stream import MessageStream, read_stream

__all__ = [
    "InvalidCall",
    "Message",
    "MessageDelta",
    "MessageStream",
    "PartialCall",
    "ProviderError",
    "SseEvent",
    "ToolCall",
    "iter_sse",
    "read_stream",
]

_HOMES = {
    "_assembler": ("MessageDelta", "PartialCall"),
    "message": ("InvalidCall", "Message", "ProviderError", "ToolCall"),
    "sse": ("SseEvent", "iter_sse"),
    "stream": ("MessageStream", "read_stream"),
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
