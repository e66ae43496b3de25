"""The spellings of the fields of one chat message."""

from __future__ import annotations

from collections.abc import Callable

from sxml.finish_reasons import INCOMPLETE, REASON_KEYS, finish_reason_in
from sxml.messages.responses.calls import decoded, read_call, refused_call
from sxml.messages.responses.parts import add_content, thought_text
from sxml.messages.responses.reply import (
    NativeCall,
    Path,
    Record,
    Reply,
    as_record,
    as_text,
    first,
    records_in,
)

_CONTENT_KEYS = ("content", "parts", "text", "value", "content_blocks", "contents")
_WRAPPER_KEYS = ("kwargs", "data")  # LangChain's two ways to store a message
REASONING_KEYS = (
    *("reasoning_content", "reasoning", "thinking", "reasoningContent", "reasoning_text", "tool_plan"),
    *("reasoning_details", "thinking_blocks"),
)
SIGNED_KEYS = ("reasoning_details", "thinking_blocks")  # OpenRouter's and LiteLLM's
MEDIA_KEYS = ("audio", "images")
_CALL_KEYS = ("tool_calls", "toolCalls", "toolInvocations", "function_calls", "function_call", "functionCall")
_FURTHER_KEYS = frozenset(
    {*REASONING_KEYS, *MEDIA_KEYS, *_CALL_KEYS, *REASON_KEYS}
    | {"parts", "refusal", "status", "invalid_tool_calls", "additional_kwargs", "incomplete_content"}
)
_DETAIL_KEYS = {"role", "id", "name", "model", "index", "channel", "source", "annotations", "metadata"}


def message_reply(message: object, path: Path = ()) -> Reply:
    """Read one chat message, a list of content parts, or a bare text. `path` is where it stands."""
    reply = Reply(path)
    if isinstance(message, str):
        reply.text = message
    elif isinstance(message, dict):
        add_message(reply, message)
    else:
        add_content(reply, message)
    return reply


def add_message(reply: Reply, message: Record) -> None:
    if isinstance(content := message.get("content"), str):
        reply.path += ("content",)
        reply.text = content
    else:
        if content is None and (wrapper := _wrapper_key(message)):
            reply.path += (wrapper,)
            message = message[wrapper]
        key = "content" if content else next((key for key in _CONTENT_KEYS if message.get(key)), "content")
        reply.path += (key,)
        if (content := message.get(key)) is not None:
            add_content(reply, content)
    for key in message:
        if key in _FURTHER_KEYS and message[key]:
            return _add_further(reply, message)


def unknown_field(message: Record) -> str:
    """A field that may hold the reply, if the known ones have nothing."""
    known = (_FURTHER_KEYS, _CONTENT_KEYS, _DETAIL_KEYS)
    return next((str(key) for key in message if message[key] and not any(key in keys for keys in known)), "")


def _wrapper_key(message: Record) -> str | None:
    return next((key for key in _WRAPPER_KEYS if "content" in as_record(message.get(key))), None)


def _add_further(reply: Reply, message: Record) -> None:
    if message.get("parts") and reply.path[-1] == "content":  # Vercel's SDK has both
        text = reply.text
        add_content(reply, message["parts"])
        reply.text = text or reply.text
    if unfinished := message.get("incomplete_content"):  # Anthropic's, which its stream would have sent
        _add_unfinished(reply, unfinished)
    raw = as_record(message.get("additional_kwargs"))  # what LangChain got from the provider
    fields = {**raw, **{key: value for key, value in message.items() if value}} if raw else message
    if reasoning := first(fields, REASONING_KEYS):
        reply.reasoning = thought_text(reasoning) or reply.reasoning
        if key := next((key for key in SIGNED_KEYS if fields.get(key)), None):
            reply.reasoning_blocks += records_in(fields[key])
            reply.blocks_key = key
    if refusal := fields.get("refusal"):
        reply.refusal += as_text(refusal)
    for key in MEDIA_KEYS:
        if fields.get(key):
            reply.report("the field", key)
    if raw:
        in_parts, reply.calls = reply.calls, []
        _add_calls(reply, raw.get("tool_calls"), read_call)
        _add_new(reply, in_parts)
    _add_calls(reply, first(message, _CALL_KEYS), read_call)
    _add_calls(reply, message.get("invalid_tool_calls"), refused_call)
    if raw and not reply.calls:
        _add_calls(reply, raw.get("function_call"), read_call)
    if reply.finish_reason is None:
        is_cut = message.get("status") == "incomplete"
        reply.finish_reason = finish_reason_in(message) or (INCOMPLETE if is_cut else None)


def _add_unfinished(reply: Reply, blocks: object) -> None:
    rest = message_reply(records_in(blocks))
    reply.text += rest.text
    reply.reasoning += rest.reasoning
    reply.calls += rest.calls
    reply.unknown += rest.unknown
    reply.last_call_ended = True
    if (rest.text or rest.reasoning) and reply.finish_reason in ("end_turn", "tool_use"):
        reply.finish_reason = INCOMPLETE


def _add_calls(reply: Reply, calls: object, read: Callable[[object], NativeCall]) -> None:
    if calls and (calls := decoded(calls)):
        _add_new(reply, [read(call) for call in (calls if isinstance(calls, list) else [calls]) if call])


def _add_new(reply: Reply, calls: list[NativeCall]) -> None:
    """Frameworks keep one call in several fields. Within one field, every call counts."""
    if reply.calls:
        seen = {_identity(call) for call in reply.calls}
        calls = [call for call in calls if _identity(call) not in seen]
    if calls:
        reply.calls += calls
        reply.last_call_ended = False


def _identity(call: NativeCall) -> object:
    return call.id or (call.name, repr(decoded(call.arguments)))
