"""What each provider puts around the model's turn in a whole response."""

from __future__ import annotations

from typing import Any

from sxml.base.finish_reasons import INCOMPLETE, STOP_SEQUENCE, finish_reason_in
from sxml.messages.spellings.parts import add_content
from sxml.messages.spellings.reply import NativeCall, Record, Reply, as_record, as_text, either, records_in
from sxml.messages.spellings.turns import add_message, unknown_field

# With these reasons, Gemini leaves out the call that the model tried to make.
_FAILED_CALLS = {
    "MALFORMED_FUNCTION_CALL": ("malformed", "the provider could not read the call"),
    "UNEXPECTED_TOOL_CALL": ("rejected", "the model called a tool that the request does not offer"),
}


def replies(record: Record) -> list[Reply]:
    """One reply for each choice of a whole response; none if `record` is no such response.

    A chunk of a Gemini or Ollama stream has the shape of a whole response, and is read as one.
    """
    if isinstance(choices := record.get("choices"), list):
        return _chat_completion(choices)
    if (output := record.get("output")) is not None:
        if isinstance(output, list) and _is_openai_response(record, output):
            return [_openai_response(record, output)]
        if _has_turn(output):
            return [_turn_with_reason(record, output["message"], ("output", "message"))]  # Bedrock
    if record.get("type") == "message" and isinstance(record.get("content"), list):
        return [_anthropic_message(record)]
    if "candidates" in record or "promptFeedback" in record or "prompt_feedback" in record:
        return _gemini_response(record)
    if isinstance(record.get("done"), bool):
        return _ollama_response(record)
    if "message" in record and _has_turn(record) and finish_reason_in(record):
        return [_turn_with_reason(record, record["message"], ("message",))]  # Cohere
    return []


def _index(choice: Record, position: int) -> int:
    index = choice.get("index")
    return index if isinstance(index, int) else position


def _chat_completion(choices: list[Any]) -> list[Reply]:
    found = []
    for position, choice in enumerate(choices):
        if not isinstance(choice, dict):
            continue
        key = "message" if isinstance(choice.get("message"), dict) else "text"
        reply = Reply(("choices", position, key), _index(choice, position), finish_reason_in(choice))
        if key == "message":
            add_message(reply, choice[key])
            if not reply.text and not reply.calls:
                reply.skipped = reply.skipped or unknown_field(choice[key])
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
    reason = as_record(record.get("incomplete_details")).get("reason") or record.get("status")
    reply = Reply(("output",), 0, reason)
    add_content(reply, output)
    return reply


def _has_turn(value: Any) -> bool:
    return isinstance(value, dict) and as_record(value.get("message")).get("role") == "assistant"


def _turn_with_reason(record: Record, message: Record, path: tuple[str, ...]) -> Reply:
    reply = Reply(path, 0, finish_reason_in(record))
    add_message(reply, message)
    return reply


def _anthropic_message(record: Record) -> Reply:
    # The SDK's snapshot of a stream that broke off has a null reason.
    reason = record.get("stop_reason", "")
    reply = Reply((), 0, INCOMPLETE if reason is None else reason)
    if record.get("incomplete_content") or not reason:
        add_message(reply, record)
    else:
        reply.path = ("content",)
        add_content(reply, record["content"])
    last = as_record(record["content"][-1]) if record["content"] else {}
    if (
        last.get("incomplete")
        and reason in ("end_turn", "tool_use")
        and "tool_use" not in str(last.get("type"))
    ):
        reply.finish_reason = INCOMPLETE
    elif reason == "refusal":
        reply.refusal = as_text(as_record(record.get("stop_details")).get("explanation")) or "refusal"
    elif reason == STOP_SEQUENCE and reply.calls and not reply.last_call_ended:
        reply.calls[-1] = reply.calls[-1]._replace(cut=True)  # its input is decoded, and so looks whole
    return reply


def _gemini_response(record: Record) -> list[Reply]:
    found = []
    for position, candidate in enumerate(records_in(record.get("candidates"))):
        reason = finish_reason_in(candidate)
        content = as_record(candidate.get("content"))
        if reason or "parts" in content or "role" in content:
            reply = Reply(("candidates", position, "content", "parts"), _index(candidate, position), reason)
            add_content(reply, content.get("parts"))
            if reason in _FAILED_CALLS:
                attempt = as_text(either(candidate, "finishMessage", "finish_message"))
                reply.calls.append(NativeCall(None, "", attempt, fault=_FAILED_CALLS[reason]))
            found.append(reply)
    feedback = as_record(either(record, "promptFeedback", "prompt_feedback"))
    if not found and (blocked := as_text(either(feedback, "blockReason", "block_reason"))):
        reply = Reply(("promptFeedback",), 0, "content_filter")
        reply.refusal = as_text(either(feedback, "blockReasonMessage", "block_reason_message")) or blocked
        found.append(reply)
    return found


def _ollama_response(record: Record) -> list[Reply]:
    reply = Reply(("message",), 0, record.get("done_reason"))
    if isinstance(record.get("message"), dict):
        add_message(reply, record["message"])
        reply.last_call_ended = True  # it sends only the calls that it has read to their end
    elif isinstance(record.get("response"), str):
        reply.path = ("response",)
        reply.text, reply.reasoning = record["response"], as_text(record.get("thinking"))
    else:
        return []
    return [reply]
