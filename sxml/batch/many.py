"""Parse one text for `parse_many`. If it holds several turns, their events are joined into one result."""

from __future__ import annotations

from sxml.batch.records._texts import is_plain
from sxml.batch.records.faults import RecordFault
from sxml.batch.records.log_shapes import not_understood, read_text
from sxml.batch.records.stored import JsonLikeText
from sxml.batch.records.transcripts import TranscriptTurn
from sxml.batch.rows._row_maker import joined, parse_or_salvage
from sxml.config import SxmlConfig
from sxml.errors import ParseError
from sxml.events._events import ParseResult
from sxml.messages.spellings import Reply


def parse_one(config: SxmlConfig, text: str, finish_reason: str | None) -> ParseResult:
    if type(text) is not str or is_plain(text):
        return parse_or_salvage(config.parse, text, finish_reason)[0]
    parts, faults = [], []
    for found in read_text(text, finish_reason):
        reply = found.rest if isinstance(found, RecordFault) else found
        if isinstance(found, RecordFault):
            faults.append(found)
        if isinstance(reply, Reply):
            faults += filter(None, [not_understood(reply)])
            events, _ = parse_or_salvage(
                config.parse, reply.text, reply.finish_reason, isinstance(reply, JsonLikeText)
            )
            parts.append((events, reply.start if isinstance(reply, TranscriptTurn) else 0))
    return joined(parts, [ParseError(fault.message, fault.kind) for fault in faults])
