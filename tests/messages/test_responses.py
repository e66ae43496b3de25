"""The shapes of whole responses."""

import pytest

from sxml.messages.providers import replies
from sxml.messages.spellings import NativeCall, message_reply
from sxml.messages.whole import message_of

CALL = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": '{"a":1}'}}
WHOLE = {
    "chat": {
        "choices": [
            {
                "index": 0,
                "message": {"content": "Hi", "reasoning_content": "Hm", "tool_calls": [CALL]},
                "finish_reason": "tool_calls",
            }
        ]
    },
    "responses": {
        "object": "response",
        "status": "completed",
        "output": [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}]},
            {"type": "web_search_call", "id": "ws"},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]},
            {"type": "function_call", "id": "fc", "call_id": "c1", "name": "f", "arguments": '{"a":1}'},
        ],
    },
    "anthropic": {
        "type": "message",
        "stop_reason": "tool_use",
        "content": [
            {"type": "thinking", "thinking": "Hm", "signature": "s"},
            {"type": "server_tool_use", "id": "s1", "name": "search", "input": {}},
            {"type": "text", "text": "Hi"},
            {"type": "tool_use", "id": "c1", "name": "f", "input": {"a": 1}},
        ],
    },
    "gemini": {
        "candidates": [
            {
                "finishReason": "STOP",
                "content": {
                    "parts": [
                        {"text": "Hm", "thought": True},
                        {"text": "Hi"},
                        {"functionCall": {"id": "c1", "name": "f", "args": {"a": 1}}},
                    ]
                },
            }
        ]
    },
    "ollama": {
        "done": True,
        "done_reason": "stop",
        "message": {
            "content": "Hi",
            "thinking": "Hm",
            "tool_calls": [{"id": "c1", "function": {"name": "f", "arguments": {"a": 1}}}],
        },
    },
}


@pytest.mark.parametrize("shape", WHOLE)
def test_every_shape_gives_the_same_reply(shape):
    [reply] = replies(WHOLE[shape])
    assert (reply.text, reply.reasoning, reply.refusal) == ("Hi", "Hm", "")
    assert reply.calls in ([NativeCall("c1", "f", '{"a":1}')], [NativeCall("c1", "f", {"a": 1})])
    assert reply.finish_reason
    place = WHOLE[shape]
    for step in reply.path:
        place = place[step]
    assert "Hi" in str(place)


def test_each_choice_of_a_legacy_completion():
    found = replies({"choices": [{"index": 1, "text": "b"}, {"index": 0, "text": "a"}]})
    assert [(r.index, r.text, r.path) for r in found] == [
        (1, "b", ("choices", 0, "text")),
        (0, "a", ("choices", 1, "text")),
    ]


@pytest.mark.parametrize(
    "record",
    [
        {},
        {"choices": ["A", "B"]},
        {"choices": [{"delta": {}}]},
        {"output": ["text"]},
        {"candidates": ["x"]},
        {"candidates": None},
        {"done": True},
    ],
)
def test_other_records_have_no_reply(record):
    assert replies(record) == []


@pytest.mark.parametrize("reason", ["max_tokens", None])
def test_the_last_call_of_a_cut_anthropic_message_is_marked(reason):
    [reply] = replies(WHOLE["anthropic"] | {"stop_reason": reason})
    assert [call.kind for call in message_of(reply).invalid_calls] == ["cut"]


def test_a_blocked_gemini_prompt_is_a_refusal():
    [reply] = replies({"promptFeedback": {"blockReason": "SAFETY"}})
    assert (reply.refusal, reply.finish_reason) == ("SAFETY", "content_filter")


def test_parts_are_routed_by_type():
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
        {"type": "text", "text": "a"},
        {"type": "image_url", "image_url": {"url": "x"}},
        {"type": "tool_result", "content": "42"},
        {"type": "refusal", "refusal": "No"},
        {"type": ["unhashable"]},
        "b",
    ]
    reply = message_reply({"role": "assistant", "content": parts}, ("messages", 3))
    assert (reply.text, reply.reasoning, reply.refusal) == ("ab", "Hm", "No")
    assert reply.path == ("messages", 3, "content")
    assert message_reply(parts).text == "ab"
