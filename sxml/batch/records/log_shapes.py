"""The envelopes that logs put around a model's replies. `sxml.messages.spellings` reads what is inside."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from sxml.base.finish_reasons import INCOMPLETE
from sxml.batch.records.decoding import decoded
from sxml.batch.records.endings import stated_reason
from sxml.batch.records.faults import TOO_DEEP, RecordFault, failed, failure
from sxml.batch.records.roles import is_prompt, is_turn, role_of, speaker_of
from sxml.batch.records.stored import (
    CONVERSATION_KEYS,
    TEXT_KEYS,
    flat_text_key,
    is_response,
    list_key,
    plain_reply,
    unpacked,
)
from sxml.batch.records.transcripts import model_turns
from sxml.messages.providers import replies
from sxml.messages.spellings import Path, Record, Reply, message_reply
from sxml.messages.spellings.calls import read_call
from sxml.messages.spellings.reply import as_list, not_read, records_in
from sxml.messages.spellings.turns import unknown_field

Found = list[Reply | RecordFault]

# In a record with one of these keys, `messages` is the prompt, even if it ends with the model's turn.
_OUTPUT_KEYS = ("response", "responses", "completion", "completions", "output", "outputs", "generation")
# A key that only resembles them shows the same, if the list does not end with the model's turn.
_OUTPUT_LIKE = re.compile(r"response|completion|output|generat|predict|reply|choices|chosen", re.I)
_SAMPLING_KEYS = {"temperature", "top_p", "max_tokens", "max_completion_tokens", "stream", "tool_choice"}
_BARE_REQUEST = {"model", "messages", "system", "tools", "functions"}
_MOST_FAULTS = 1000  # error rows for the items of one list
_REDACTED = "redacted-by-litellm"


def read_value(value: object, path: Path, reason: str | None) -> Found:
    """The model's texts in what a field holds. `reason` is the nearest finish reason around it."""
    value = unpacked(value.decode(errors="replace") if isinstance(value, bytes) else value)
    if isinstance(value, RecordFault):
        return [value]
    if isinstance(value, str):
        return _with_reason(model_turns(value, path) or [plain_reply(value, path)], reason)
    if isinstance(value, dict) and (key := flat_text_key(value)):
        place, text = (*path, key), value[key]
        found = model_turns(text, place) or [message_reply(text, place)]
        return _with_reason(found, stated_reason(value) or reason)
    if not isinstance(value, list) or any(map(is_turn, value)):
        found = recognise(value, path, reason)
        if not found and isinstance(value, dict) and not is_turn(value) and (key := list_key(value)):
            return read_value(value[key], (*path, key), stated_reason(value) or reason)
        return found
    if not records_in(value) or all(map(is_response, value)):
        return of_each(read_value(item, (*path, index), reason) for index, item in enumerate(value))
    if are_samples(value, path):
        return _with_reason_on_each(samples(value, path), reason)
    reply = message_reply(value, path)
    return _with_reason([reply], reason) if says_something(reply) else []


def read_text(text: str, reason: str | None) -> Found:
    """`read_value` for a text without a record: a text file, or an item of `parse_many`."""
    try:
        found = read_value(text, (), reason)
    except RecursionError:
        return [TOO_DEEP]
    return found or [RecordFault("no_text", "the text is stored JSON with no model text")]


def not_understood(reply: Reply) -> RecordFault | None:
    """The fault for a reply's unknown parts. A skipped part counts only if the reply is otherwise empty."""
    if not reply.unknown and (not reply.skipped or says_something(reply)):
        return None
    return RecordFault("unknown_part", "; ".join(reply.unknown) or not_read("nothing but", reply.skipped))


def recognise(record: object, path: Path = (), reason: str | None = None) -> Found:
    """The model's texts in a record of a known shape, or why it has none. Empty for any other record."""
    if isinstance(record, list):
        return _turns(record, path, reason) if any(map(is_turn, record)) else []
    if not isinstance(record, dict):
        return []
    if record.get("type") == "message" and is_prompt(record):
        return []
    if "call_type" in record and ("response" in record or "messages" in record):
        return _litellm(record, path)
    if found := _response(record, path):
        return _with_reason_on_each(found, stated_reason(record) or reason)
    if fault := failure(record):
        return [fault]
    reason = stated_reason(record) or reason
    for keys in (("response", "body"), ("response",), ("result", "message")):
        inner: Any = record
        for key in keys:
            inner = unpacked(inner.get(key)) if isinstance(inner, dict) else None
        if isinstance(inner, dict) and (found := _response(inner, path + keys)):
            return _with_reason_on_each(found, reason)
    if outputs := [key for key in _OUTPUT_KEYS if record.get(key) is not None]:
        return _in_keys(record, outputs, path, reason)
    for key in CONVERSATION_KEYS:
        if isinstance(turns := unpacked(record.get(key)), RecordFault):
            return [turns]
        if isinstance(turns, list) and any(map(is_turn, turns)):
            if _is_request(record, turns[-1]):
                break
            if found := _turns(turns, (*path, key), reason):
                return found
    if speaker_of(record) == "model":
        reply = _turn(record, path)
        if record.get("role") or says_something(reply):
            return _with_reason([reply], reason)
    # Any other key may hold the prompt, so it is read only if it holds a provider's whole response.
    if outputs := [key for key, value in record.items() if key == "message" or is_response(unpacked(value))]:
        others = (value for key, value in record.items() if key not in outputs and _OUTPUT_LIKE.search(key))
        if not any(isinstance(value, str | list | dict) for value in others):
            return _in_keys(record, outputs, path, reason)
    return []


def _in_keys(record: Record, keys: list[str], path: Path, reason: str | None) -> Found:
    """The responses and messages under `keys`. Nothing if one holds plain text, which needs `--field`."""
    found: Found = []
    for key in keys:
        value = unpacked(record[key])
        if value is record[key] and not isinstance(value, dict):
            is_read = isinstance(value, list) and any(is_turn(item) or is_response(item) for item in value)
            if not is_read:
                return []
        found += read_value(value, (*path, key), reason)
    return found


def says_something(reply: Reply) -> bool:
    return bool(reply.text or reply.calls or reply.reasoning or reply.refusal or reply.unknown)


def _with_reason(turns: Found, reason: str | None) -> Found:
    """Give a conversation's finish reason to the model's last turn."""
    for turn in reversed(turns):
        if isinstance(last := turn.rest if isinstance(turn, RecordFault) else turn, Reply):
            last.finish_reason = last.finish_reason or reason
            break
    return turns


def _with_reason_on_each(choices: Found, reason: str | None) -> Found:
    """Give the finish reason to the last turn of each choice. A choice's turns share its index."""
    if reason:
        for last in {one.index: one for one in choices if isinstance(one, Reply)}.values():
            last.finish_reason = last.finish_reason or reason
    return choices


def _is_request(record: Record, last_turn: object) -> bool:
    """Whether the record is a request. The model's turns in one are history or examples, not output."""
    if speaker_of(last_turn) not in ("other", "unknown"):
        return False
    keys = {key for key, value in record.items() if value is not None}  # In a table, each row has every key.
    return (
        "response" in record
        or not keys.isdisjoint(_SAMPLING_KEYS)
        or ("model" in keys and keys <= _BARE_REQUEST)
        or any(_OUTPUT_LIKE.search(key) and isinstance(record[key], str | list | dict) for key in keys)
    )


def _response(record: Record, path: Path) -> Found:
    found = replies(record)
    if found and found[0].path == ("output",):
        found = _output_turns(record["output"], found[0])
    for reply in found:
        if reply.finish_reason is None and reply.path[0] == "choices":
            reply.finish_reason = stated_reason(record["choices"][reply.path[1]])
        reply.path = path + reply.path
    if found and record.get("error"):  # It broke off. What it had written is kept.
        for reply in found:
            reply.finish_reason = "error"
        return [failed(record["error"])._replace(rest=reply) for reply in found]
    if found and found[0].path[-1:] == ("text",):  # A legacy completion may echo its prompt.
        return [
            turn
            for reply in found
            for turn in _with_reason(model_turns(reply.text, reply.path), reply.finish_reason) or [reply]
        ]
    return [*found]


def are_samples(items: list[Any], path: Path) -> bool:
    """Whether the items are alternative replies to one prompt, and not turns or parts of one message."""
    records = records_in(items)
    is_other = any("type" in item or is_turn(item) or is_response(item) for item in records)
    return bool(records) and not is_other and path[-1:] not in (("content",), ("parts",))


def samples(items: list[Any], path: Path) -> Found:
    """A list of choices, or of vLLM's outputs: each is a text of its own, with its own finish reason."""
    found = replies({"choices": items})
    by_place = {reply.path[1]: reply for reply in found}
    for reply in found:
        reply.finish_reason = reply.finish_reason or stated_reason(items[int(reply.path[1])])
        reply.path = path + reply.path[1:]
    return of_each([by_place[at]] if at in by_place else [] for at in range(len(items))) if found else []


def of_each(items: Iterable[Found]) -> Found:
    """The texts of a list's items, and a fault for each item that has none."""
    found: Found = []
    empty = 0
    for index, texts in enumerate(items):
        found += texts
        if not texts and (empty := empty + 1) <= _MOST_FAULTS:
            found.append(RecordFault("no_text", f"item {index} of the field is no text"))
    return found


def _output_turns(items: list[Any], whole: Reply) -> list[Reply]:
    """An agent's rollout keeps all its turns in one Responses `output`. Each message is a text of its own."""
    kinds = [item.get("type") if isinstance(item, dict) else None for item in items]
    messages = [at for at, kind in enumerate(kinds) if kind == "message" and not is_prompt(items[at])]
    if len(messages) < 2:
        whole.path += (messages[0], "content") if messages else ()
        return [whole]
    # Reasoning goes with the message after it, and calls with the one before.
    starts = [0]
    for before, at in pairwise(messages):
        starts.append(next((one for one in range(before, at) if kinds[one] == "reasoning"), at))
    turns = []
    for at, start, end in zip(messages, starts, [*starts[1:], len(items)], strict=True):
        turns.append(message_reply(items[start:end], ("output", at, "content")))
        turns[-1].finish_reason = INCOMPLETE if items[at].get("status") == "incomplete" else None
    turns[-1].finish_reason = whole.finish_reason or turns[-1].finish_reason
    return turns


def _litellm(record: Record, path: Path) -> Found:
    if fault := failure(record):
        return [fault]
    response, path = unpacked(record.get("response")), (*path, "response")
    found: Found = []
    if isinstance(response, dict):
        found = _response(response, path)
    elif isinstance(response, RecordFault):
        found = [response]
    elif isinstance(response, str):
        found = [message_reply(response, path)]
    elif isinstance(response, list):
        for index, item in enumerate(response):
            inner = (*path, index)
            found += [message_reply(item, inner)] if isinstance(item, str) else recognise(item, inner)
    texts = [reply.text for reply in found if isinstance(reply, Reply)]
    if _REDACTED in texts or (isinstance(response, dict) and response.get("text") == _REDACTED):
        return [RecordFault("no_text", "LiteLLM redacted the response")]
    return found or [RecordFault("no_text", "the response of this LiteLLM call holds no model text")]


def _turns(turns: list[Any], path: Path, reason: str | None) -> Found:
    found: Found = []
    strangers = 0
    for index, turn in enumerate(turns):
        place = (*path, index)
        match speaker_of(turn):
            case "model":
                found.append(_turn(turn, place))
            case "calls":
                found.append(_calls_turn(turn, place))
            case None if isinstance(turn, dict) and turn.get("type"):  # an item of Responses
                if says_something(reply := message_reply([turn], place)):
                    found.append(reply)
            case None | "unknown" if turn is not None and strangers < _MOST_FAULTS:
                strangers += 1
                role = role_of(turn)
                what = f"has the role {role[1]!r:.60}, which sxml does not know" if role else "has no role"
                message = f"turn {index} {what}; if it is the model's, name its field"
                found.append(RecordFault("unknown_role", message))
    return _with_reason(found, reason)


def _turn(turn: Record, path: Path) -> Reply:
    reply = message_reply(turn, path)
    if not reply.text and (inner := turn.get("message")):
        if isinstance(inner, dict):
            reply = message_reply(inner, (*path, "message"))
        else:
            reply = message_reply(turn | {"content": inner})
            reply.path = (*path, "message")
    reply.finish_reason = reply.finish_reason or stated_reason(turn)
    if not says_something(reply) and all(turn.get(key) is None for key in TEXT_KEYS):
        role_key = (role_of(turn) or ("role",))[0]
        reply.skipped = reply.skipped or unknown_field(turn | {role_key: None})
    return reply


def _calls_turn(turn: Record, path: Path) -> Reply:
    """Read a turn with a role like `function_call`. It holds one call or a list, usually as JSON text."""
    key = next((key for key in TEXT_KEYS if turn.get(key)), None)
    if key is None and (reply := _turn(turn, path)).calls:
        return reply
    calls = turn[key] if key else turn
    if isinstance(calls, str) and isinstance(listed := decoded(calls), list):
        calls = listed
    reply = Reply((*path, key) if key else path, 0, stated_reason(turn))
    reply.calls = [read_call(call) for call in as_list(calls)]
    return reply
