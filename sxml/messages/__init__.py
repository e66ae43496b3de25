"""One result for every provider's stream: deltas as they arrive, and a `Message` at the end.

    response -> sources -> _framing -> providers/ -> _router -> _assembler -> MessageDelta, Message
                (I/O)      (bytes to   (one reader   (content   (text, calls
                           payloads)   a format)     to dialects/) and limits)

`responses` reads whole responses, and `whole` sends one down the same way. `verdict` judges every call.
`decoder` joins these steps without I/O, and `stream` drives it, sync or async. `_runs` spares the readers
the events that only add text. `views` and `openai_chunks` turn deltas into other things. Names load on first
use, so that the log reader can import `responses` alone.
"""

from typing import TYPE_CHECKING

from sxml.base.loading import export_lazily

if TYPE_CHECKING:
    from sxml.messages._assembler import MessageDelta, PartialCall
    from sxml.messages.message import InvalidCall, Message, ToolCall
    from sxml.messages.provider_error import ProviderError
    from sxml.messages.sources.stream import MessageStream, read_stream
    from sxml.messages.sse import SseEvent, iter_sse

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

export_lazily(
    __name__,
    {
        "sxml.messages._assembler": "MessageDelta PartialCall",
        "sxml.messages.message": "InvalidCall Message ToolCall",
        "sxml.messages.provider_error": "ProviderError",
        "sxml.messages.sse": "SseEvent iter_sse",
        "sxml.messages.sources.stream": "MessageStream read_stream",
    },
)
