"""Cohere's Chat API, version 2. Only whole responses are read."""

from sxml.base.finish_reasons import finish_reason_in
from sxml.messages.providers.provider import Provider
from sxml.messages.spellings import Record, Reply
from sxml.messages.spellings.turns import assistant_reply
from sxml.messages.usage import TokenFields


def read_response(record: Record) -> list[Reply] | None:
    reply = finish_reason_in(record) and assistant_reply(record, record["message"], ("message",))
    return [reply] if reply else None


PROVIDER = Provider(
    response_keys=("message",),
    read_response=read_response,
    tokens=TokenFields(input="tokens.input_tokens", output="tokens.output_tokens", cached="cached_tokens"),
    receipt_keys=("usage", "finish_reason"),
)
