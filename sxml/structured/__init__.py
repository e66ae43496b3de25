"""Validated objects, on Pydantic: from a response as it streams, from repeated requests, or from an element.

    stream, generation -> reader -> answer -> checker -> shapes      elements -> shapes      schemas
    (I/O, retries)        (deltas   (finds    (finished  (a model's  (to_model)              (for the
                          to        the JSON) fields)    parts)                              request)
                          partials)

`ledger` keeps the user's validators from running twice, and `_history` builds the values of partials.
Pydantic and tenacity are optional, and are imported on first use.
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
