"""The entry that each provider's module gives to the table of providers."""

from collections.abc import Callable
from typing import NamedTuple

from sxml.messages.providers.stream_reader import StreamReader
from sxml.messages.spellings import Record, Reply
from sxml.messages.usage import TokenFields


class Provider(NamedTuple):
    # `read_response` gets each record that has one of `response_keys`. It returns a reply for each choice,
    # or None if the record is not this provider's. It never raises: a log may hold anything.
    response_keys: tuple[str, ...]
    read_response: Callable[[Record], list[Reply] | None]
    tokens: TokenFields
    stream_reader: type[StreamReader] | None = None

    # For telling a response from a model's own JSON.
    object_names: tuple[str, ...] = ()  # the values of its `object` field
    receipt_keys: tuple[str, ...] = ()  # what it writes beside the reply, and a model would not
    opening_keys: tuple[str, ...] = ()  # the keys that may come first or second in a response or an event

    # For its stream.
    event_names: tuple[bytes, ...] = ()  # how the `event:` names of its server-sent events start
    first_event: str = ""  # a regular expression that finds a sign of it in its first server-sent event
    first_line: str = ""  # or one that matches the start of its first line, if it sends JSON Lines
