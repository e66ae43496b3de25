"""Validated Pydantic objects: from a response as it streams, from repeated requests, or from an element.

stream       `stream_object`
reader       turns deltas into partials, and the finished message into the object
live_answer  follows the JSON as it arrives
choice       picks the call or the content that is the answer
partial      `Partial`, whose values `_history` builds
elements     `event.to_model`
validation/  validates fields as they finish
generation/  `generate`, and schemas for the request

Pydantic is optional, and is imported on first use.
"""

from sxml.structured.elements import event_to_model
from sxml.structured.generation.attempts import Attempt, Generation, GenerationError, agenerate, generate
from sxml.structured.generation.schemas import response_format, tool_definition
from sxml.structured.partial import Partial
from sxml.structured.stream import ObjectStream, stream_object

__all__ = [
    "Attempt",
    "Generation",
    "GenerationError",
    "ObjectStream",
    "Partial",
    "agenerate",
    "event_to_model",
    "generate",
    "response_format",
    "stream_object",
    "tool_definition",
]
