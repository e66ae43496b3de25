"""Amazon Bedrock's Converse API. Only whole responses are read."""

from sxml.messages.providers.provider import Provider
from sxml.messages.spellings import Record, Reply
from sxml.messages.spellings.reply import as_record
from sxml.messages.spellings.turns import assistant_reply
from sxml.messages.usage import TokenFields


def read_response(record: Record) -> list[Reply] | None:
    reply = assistant_reply(record, as_record(record["output"]).get("message"), ("output", "message"))
    return [reply] if reply else None


PROVIDER = Provider(
    response_keys=("output",),
    read_response=read_response,
    tokens=TokenFields(
        input="inputTokens + cacheReadInputTokens + cacheWriteInputTokens",
        output="outputTokens",
        cached="cacheReadInputTokens",
    ),
    receipt_keys=("usage", "stopReason"),
)
