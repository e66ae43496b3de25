"""The envelopes that logs put around a model's replies. `sxml.messages.responses` reads what is inside."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import Any

from sxml.batch.problems import Fault
from sxml.batch.records import decode_leniently
from sxml.messages.responses import NativeCall, Path, Record, Reply, message_reply, replies

Found = list[Reply | Fault]

FAILURE_KEYS = ("error", "status", "error_str")
_MODEL_ROLES = ("assistant", "gpt", "model")
# Beside one of these, a list of messages is the prompt, even if it ends with the model's turn.
_OUTPUT_KEYS = ("response", "responses", "completion", "completions", "output", "outputs", "generation")
# These say the same of a list that waits for the model's turn.
_OUTPUT_LIKE = re.compile(r"response|completion|output|generat|predict|reply|choices|chosen", re.I)
_SAMPLING_KEYS = {"temperature", "top_p", "max_tokens", "max_completion_tokens", "stream", "tool_choice"}
_BARE_REQUEST = {"model", "messages", "system", "tools", "functions"}
_REDACTED = "redacted-by-litellm"


def recognise(record: object, path: Path = ()) -> Found:
    """The model's texts in a record of a known shape, or why it has none. Empty for any other record."""
    if isinstance(record, list):
        return _turns(record, path)
    if not isinstance(record, dict):
        return []
    if is_prompt(record) and record.get("type") == "message":
        return []
    if "call_type" in record and ("response" in record or "messages" in record):
        return _litellm(record, path)
    if found := _response(record, path):
        return found
    if fault := failure(record):
        return [fault]
    for keys in (("response", "body"), ("response",), ("result", "message")):
        inner: Any = record
        for key in keys:
            inner = _unpacked(inner.get(key)) if isinstance(inner, dict) else None
        if isinstance(inner, dict) and (found := _response(inner, path + keys)):
            return found
    if any(record.get(key) is not None for key in _OUTPUT_KEYS):
        return []
    for key in ("messages", "conversations", "contents"):
        if isinstance(turns := _unpacked(record.get(key)), list) and turns:
            if _is_request(record, turns[-1]):
                return []
            return _turns(turns, (*path, key), record.get("finish_reason"))
    if record.get("role") in _MODEL_ROLES:
        return [message_reply(record, path)]
    return []


def _is_request(record: Record, last_turn: object) -> bool:
    """The model's turns in a request are examples or history, and its output is elsewhere."""
    if not is_prompt(last_turn):
        return False
    keys = {key for key, value in record.items() if value is not None}  # In a table, each row has every key.
    return (
        "response" in record
        or not keys.isdisjoint(_SAMPLING_KEYS)
        or ("model" in keys and keys <= _BARE_REQUEST)
        or any(_OUTPUT_LIKE.search(key) and isinstance(record[key], str | list | dict) for key in keys)
    )


def _unpacked(value: object) -> object:
    """Tables and databases keep a conversation, or a provider's response, as JSON text."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        inner = decode_leniently(value.encode(errors="replace"))
        if isinstance(inner, list) and inner and all(map(is_turn, inner)):
            return inner
        if isinstance(inner, dict) and "model" in inner and replies(inner):
            return inner
    return value


def failure(record: Record) -> Fault | None:
    """The fault of a record that stands for a failed request."""
    response, result = record.get("response"), record.get("result")
    if record.get("error"):
        return _failed(record["error"])
    if record.get("status") == "failure":
        return _failed(record.get("error_str"))
    if isinstance(response, dict) and response.get("status_code") not in (None, 200):
        return _failed(response.get("body"), f"HTTP {response['status_code']}: ")
    if isinstance(response, dict) and response.get("error"):
        return _failed(response["error"])
    if isinstance(result, dict) and result.get("type") in ("errored", "canceled", "expired"):
        return _failed(result.get("error") or result["type"])
    return None


def _failed(error: object, label: str = "") -> Fault:
    while isinstance(error, dict) and (inner := error.get("error") or error.get("message")):
        error = inner
    return Fault("failed_request", f"the request failed: {label}{str(error or 'no reason given')[:500]}")


def _response(record: Record, path: Path) -> Found:
    found = replies(record)
    if found and found[0].path == ("output",):
        found = _output_turns(record["output"], found[0])
    for reply in found if path else ():
        reply.path = path + reply.path
    if found and record.get("error"):  # It broke off. What it had written is kept.
        for reply in found:
            reply.finish_reason = "error"
        return [_failed(record["error"])._replace(rest=reply) for reply in found]
    return [*found]


def samples(items: list[Any], path: Path) -> Found:
    """A list of choices, or of vLLM's outputs: each is a text of its own, with its own finish reason."""
    found = replies({"choices": items})
    for reply in found:
        reply.path = path + reply.path[1:]
    return [*found]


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
        turns[-1].finish_reason = "incomplete" if items[at].get("status") == "incomplete" else None
    turns[-1].finish_reason = whole.finish_reason or turns[-1].finish_reason
    return turns


def _litellm(record: Record, path: Path) -> Found:
    if fault := failure(record):
        return [fault]
    response, path = _unpacked(record.get("response")), (*path, "response")
    found: Found = []
    if isinstance(response, dict):
        found = _response(response, path)
    elif isinstance(response, str):
        found = [message_reply(response, path)]
    elif isinstance(response, list):
        for index, item in enumerate(response):
            inner = (*path, index)
            found += [message_reply(item, inner)] if isinstance(item, str) else recognise(item, inner)
    texts = [reply.text for reply in found if isinstance(reply, Reply)]
    if _REDACTED in texts or (isinstance(response, dict) and response.get("text") == _REDACTED):
        return [Fault("no_text", "LiteLLM redacted the response")]
    return found or [Fault("no_text", "the response of this LiteLLM call holds no model text")]


def _role(turn: object) -> str | None:
    role = turn.get("role") or turn.get("from") if isinstance(turn, dict) else None
    return role.lower() if isinstance(role, str) else None


def is_turn(value: object) -> bool:
    return _role(value) is not None


def is_prompt(value: object) -> bool:
    return _role(value) not in (None, "function_call", *_MODEL_ROLES)


def is_earlier_turn(items: object, index: object) -> bool:
    """The conversation went on after this turn, so the record's finish reason is that of a later one."""
    if not isinstance(items, list) or not isinstance(index, int) or index + 1 >= len(items):
        return False
    later = (_role(items[at]) in _MODEL_ROLES for at in range(index + 1, len(items)))
    return is_turn(items[index]) and not next(later) and any(later)


def _turns(turns: list[Any], path: Path, last_reason: object = None) -> Found:
    found: Found = []
    for index, turn in enumerate(turns):
        role = _role(turn)
        if role in _MODEL_ROLES:
            if turn.get("value") is not None and turn.get("content") is None:  # ShareGPT
                reply = message_reply(turn["value"], (*path, index, "value"))
            else:
                reply = message_reply(turn, (*path, index))
            reason = turn.get("finish_reason") or turn.get("stop_reason")
            if isinstance(reason := reason or (last_reason if turn is turns[-1] else None), str):
                reply.finish_reason = reason
            found.append(reply)
        elif role == "function_call":
            found.append(_sharegpt_calls(turn.get("value"), (*path, index, "value")))
    return found


def _sharegpt_calls(value: object, path: Path) -> Reply:
    """Its value is a call as JSON, or a list of them. Anything else is left as the turn's text."""
    calls = decode_leniently(value.encode(errors="replace")) if isinstance(value, str) else value
    calls = calls if isinstance(calls, list) else [calls]
    if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in calls):
        return message_reply(value, path)
    reply = Reply(path)
    reply.calls = [NativeCall(None, call["name"], call.get("arguments", {})) for call in calls]
    return reply
