"""The shapes of whole, unstreamed provider responses, and of the chat messages inside them.

Records come from logs and from servers that only resemble the originals, so a value of the wrong type is
read as absent. Nothing here raises, and nothing heavy is imported: the log reader runs it on every line.
"""

from __future__ import annotations

from typing import Any, NamedTuple

Path = tuple[str | int, ...]
Record = dict[str, Any]

# The built-in tools of Responses that the caller runs, and the fields of an item that are its arguments.
_CLIENT_TOOLS = {
    "computer_call": ("action", "actions", "pending_safety_checks"),
    "shell_call": ("action",),
    "local_shell_call": ("action",),
    "apply_patch_call": ("operation",),
    "tool_search_call": ("arguments",),
}


class NativeCall(NamedTuple):
    """A tool call that the provider has already told apart from the text."""

    id: str | None
    name: str
    arguments: Any  # JSON text or a decoded value, as the provider sent it
    extra: Record | None = None  # what has to go back with the call, such as a thought signature
    cut: bool = False  # the record shows that the model had not finished it


class Reply:
    """What the model said in one choice. `path` leads from the record to its text, or to its parts."""

    __slots__ = (
        "calls",
        "finish_reason",
        "index",
        "path",
        "reasoning",
        "reasoning_blocks",
        "refusal",
        "text",
        "unknown",
    )

    def __init__(self, path: Path = (), index: int = 0, finish_reason: object = None) -> None:
        self.path = path
        self.index = index
        self.text = self.reasoning = self.refusal = ""
        self.calls: list[NativeCall] = []
        self.unknown: tuple[str, ...] = ()  # a sentence for each part that was not understood
        self.reasoning_blocks: list[Record] = []  # those that the provider wants back as they are
        self.finish_reason = finish_reason if isinstance(finish_reason, str) and finish_reason else None

    def __repr__(self) -> str:
        return f"Reply({', '.join(f'{name}={getattr(self, name)!r}' for name in self.__slots__)})"


def replies(record: Record) -> list[Reply]:
    """One reply for each choice of a whole response; none if `record` is no such response.

    A chunk of a Gemini or Ollama stream has the shape of a whole response, and is read as one.
    """
    if isinstance(choices := record.get("choices"), list):
        return _chat_completion(choices)
    if isinstance(output := record.get("output"), list) and _is_openai_response(record, output):
        return [_openai_response(record, output)]
    if record.get("type") == "message" and isinstance(record.get("content"), list):
        return [_anthropic_message(record)]
    if "candidates" in record or "promptFeedback" in record or "prompt_feedback" in record:
        return _gemini_response(record)
    if isinstance(record.get("done"), bool):
        return _ollama_response(record)
    return []


def message_reply(message: object, path: Path = ()) -> Reply:
    """Read one chat message, a list of content parts, or a bare text. `path` is where it stands."""
    reply = Reply(path)
    if isinstance(message, dict):
        _add_message(reply, message)
    else:
        _add_content(reply, message)
    return reply


def reasoning_details_text(details: object) -> str:
    """The readable part of OpenRouter's `reasoning_details`. Encrypted entries have none."""
    return "".join(_text(entry.get("text")) or _text(entry.get("summary")) for entry in records_in(details))


def either(record: Record, wire_name: str, sdk_name: str) -> Any:
    """A Gemini field, which is camelCase on the wire and snake_case in the SDK's dumps."""
    value = record.get(wire_name)
    return record.get(sdk_name) if value is None else value


def thought_signature(part: Record) -> Record | None:
    """A Gemini part's signature, in the form that Gemini's OpenAI-compatible endpoint takes back."""
    signature = either(part, "thoughtSignature", "thought_signature")
    return {"extra_content": {"google": {"thought_signature": signature}}} if signature else None


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def records_in(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _index(choice: Record, position: int) -> int:
    index = choice.get("index")
    return index if isinstance(index, int) else position


def _chat_completion(choices: list[Any]) -> list[Reply]:
    found = []
    for position, choice in enumerate(choices):
        if not isinstance(choice, dict):
            continue
        key = "message" if isinstance(choice.get("message"), dict) else "text"
        reply = Reply(("choices", position, key), _index(choice, position), choice.get("finish_reason"))
        if key == "message":
            _add_message(reply, choice[key])
        elif isinstance(choice.get(key), str):
            reply.text = choice[key]
        else:
            continue
        found.append(reply)
    return found


def _is_openai_response(record: Record, output: list[Any]) -> bool:
    # Some logs keep the output items and drop the envelope.
    return record.get("object") == "response" or any(
        item.get("type") in ("message", "reasoning", "function_call") for item in records_in(output)
    )


def _openai_response(record: Record, output: list[Any]) -> Reply:
    reason = _record(record.get("incomplete_details")).get("reason") or record.get("status")
    reply = Reply(("output",), 0, reason)
    _add_content(reply, output)
    return reply


def _anthropic_message(record: Record) -> Reply:
    # The SDK's snapshot of a stream that broke off has a null reason.
    reason = record.get("stop_reason", "") if record.get("stop_reason", "") is not None else "incomplete"
    reply = Reply(("content",), 0, reason)
    blocks = record["content"]
    _add_content(reply, blocks)
    if reason == "refusal":
        reply.refusal = _text(_record(record.get("stop_details")).get("explanation")) or "refusal"
    # A cut call's input is decoded as far as it got, and so looks whole.
    finished = reason in ("tool_use", "end_turn", "stop_sequence", "")
    if reply.calls and not finished and _record(blocks[-1]).get("type") == "tool_use":
        reply.calls[-1] = reply.calls[-1]._replace(cut=True)
    return reply


def _gemini_response(record: Record) -> list[Reply]:
    found = []
    for position, candidate in enumerate(records_in(record.get("candidates"))):
        reason = either(candidate, "finishReason", "finish_reason")
        content = _record(candidate.get("content"))
        if reason or "parts" in content or "role" in content:
            reply = Reply(("candidates", position, "content", "parts"), _index(candidate, position), reason)
            _add_content(reply, content.get("parts"))
            found.append(reply)
    feedback = _record(either(record, "promptFeedback", "prompt_feedback"))
    if not found and (blocked := _text(either(feedback, "blockReason", "block_reason"))):
        reply = Reply(("promptFeedback",), 0, "content_filter")
        reply.refusal = _text(either(feedback, "blockReasonMessage", "block_reason_message")) or blocked
        found.append(reply)
    return found


def _ollama_response(record: Record) -> list[Reply]:
    reply = Reply(("message",), 0, record.get("done_reason"))
    if isinstance(record.get("message"), dict):
        _add_message(reply, record["message"])
    elif isinstance(record.get("response"), str):
        reply.path = ("response",)
        reply.text, reply.reasoning = record["response"], _text(record.get("thinking"))
    else:
        return []
    return [reply]


def _add_message(reply: Reply, message: Record) -> None:
    key = "parts" if "parts" in message and "content" not in message else "content"
    reply.path += (key,)
    _add_content(reply, message.get(key))
    reasoning = message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")
    if reasoning and isinstance(reasoning, str):
        reply.reasoning = reasoning
    elif details := message.get("reasoning_details"):
        reply.reasoning = reasoning_details_text(details) or reply.reasoning
    if refusal := message.get("refusal"):
        reply.refusal += _text(refusal)
    if calls := message.get("tool_calls"):
        reply.calls += map(_chat_call, records_in(calls))
    elif isinstance(legacy := message.get("function_call"), dict):
        reply.calls.append(_chat_call(legacy))


def _chat_call(call: Record) -> NativeCall:
    extra = {"extra_content": call["extra_content"]} if call.get("extra_content") else None
    arguments: Any
    if custom := _record(call.get("custom")):
        name, arguments = custom.get("name"), {"input": _text(custom.get("input"))}
    else:
        function = _record(call.get("function")) or call
        name, arguments = function.get("name"), function.get("arguments")
    return NativeCall(_text(call.get("id")) or None, _text(name), arguments, extra)


def _add_content(reply: Reply, content: object) -> None:
    if isinstance(content, str):
        reply.text += content
    elif isinstance(content, list):
        texts: list[str] = []
        thoughts: list[str] = []
        for part in content:
            if isinstance(part, dict) and part.get("type") == "message":  # an output item of Responses
                if part.get("role", "assistant") == "assistant":
                    inner = part.get("content")
                    for piece in inner if isinstance(inner, list) else [inner]:
                        _add_part(reply, piece, texts, thoughts)
            else:
                _add_part(reply, part, texts, thoughts)
        reply.text += "".join(texts)
        reply.reasoning += "".join(thoughts)


def _add_part(reply: Reply, part: object, texts: list[str], thoughts: list[str]) -> None:
    """Route one part by its type. Images, tool results and tools that the provider runs are skipped."""
    if not isinstance(part, dict):
        texts.append(_text(part))
        return
    match part.get("type"):
        case "text" | "output_text":
            texts.append(_text(part.get("text")))
        case "thinking" | "reasoning":
            for key in ("thinking", "summary", "content", "text"):
                value = part.get(key)
                thoughts.append(_text(value) or "".join(_text(one.get("text")) for one in records_in(value)))
            if part.get("signature") or part.get("encrypted_content"):
                reply.reasoning_blocks.append(part)
        case "redacted_thinking":
            reply.reasoning_blocks.append(part)
        case "refusal":
            reply.refusal += _text(part.get("refusal"))
        case "tool_use":
            call_id = _text(part.get("id")) or None
            reply.calls.append(NativeCall(call_id, _text(part.get("name")), part.get("input")))
        case "function_call" | "custom_tool_call" as kind:
            call_id = _text(part.get("call_id")) or None
            value = part.get("arguments") if kind == "function_call" else {"input": _text(part.get("input"))}
            cut = part.get("status") in ("incomplete", "in_progress")
            reply.calls.append(NativeCall(call_id, _text(part.get("name")), value, None, cut))
        case str(kind) if kind in _CLIENT_TOOLS and _is_run_by_client(part):
            value = {key: part[key] for key in _CLIENT_TOOLS[kind] if part.get(key)}
            cut = part.get("status") == "incomplete"
            call_id = _text(part.get("call_id")) or None
            reply.calls.append(NativeCall(call_id, kind.removesuffix("_call"), value, None, cut))
        case None:  # Gemini's parts have no type
            (thoughts if part.get("thought") else texts).append(_text(part.get("text")))
            if call := _record(either(part, "functionCall", "function_call")):
                call_id, name = _text(call.get("id")) or None, _text(call.get("name"))
                cut = bool(either(call, "willContinue", "will_continue"))
                reply.calls.append(
                    NativeCall(call_id, name, call.get("args") or {}, thought_signature(part), cut)
                )
            elif thought_signature(part):
                reply.reasoning_blocks.append(part)


def _is_run_by_client(item: Record) -> bool:
    is_hosted = _record(item.get("environment")).get("type") not in (None, "local")
    return not is_hosted and item.get("execution") != "server"
