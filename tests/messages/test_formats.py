"""Every format, as bytes, dicts and whole responses, under any split and cut at any byte."""

import contextlib
import copy
import json
import random

import pytest

from sxml import ParseError, ProviderError, SxmlError, read_stream, stream_object
from tests.messages.test_responses import WHOLE
from tests.messages.wire import (
    ARGUMENTS,
    BODIES,
    CALLS,
    CONTENT,
    EVENTS,
    anthropic_events,
    assert_whole_turn,
    calls_of,
    candidate,
    read,
    responses_events,
    sse,
)
from tests.support import DATA, needs_data, random_split


@pytest.mark.parametrize("name", BODIES)
def test_any_split_gives_the_same_turn(name):
    body, rng = BODIES[name], random.Random(0)
    for pieces in [body, [body], [bytes([byte]) for byte in body], random_split(body, rng, 90)]:
        assert_whole_turn(read(pieces))
    assert_whole_turn(read(map(memoryview, random_split(b"\xef\xbb\xbf\r\n" + body, rng, 2))))


@pytest.mark.parametrize("name", EVENTS)
def test_dict_chunks(name):
    assert_whole_turn(read(EVENTS[name]))


@pytest.mark.parametrize("name", BODIES)
def test_a_cut_at_any_byte_never_finishes_an_unfinished_call(name):
    body = BODIES[name]
    for cut in range(len(body)):
        message = read([body[:cut]])
        assert calls_of(message) == ARGUMENTS[: len(message.tool_calls)]
        assert "".join(CONTENT).startswith(message.content)
        assert all(call.kind == "cut" for call in message.invalid_calls)
        if message.complete:
            assert calls_of(message) == ARGUMENTS
            assert cut > max(body.rfind(end) for end in (b'"tool_calls"', b"_stop", b".completed", b"STOP"))
        else:
            assert message.errors
            finish = list(read_stream([body[:cut]]).openai_chunks())[-1]["choices"][0]["finish_reason"]
            assert finish == "length"


@pytest.mark.parametrize("name", WHOLE)
def test_whole_responses(name):
    for response in [WHOLE[name], json.dumps(WHOLE[name], indent=2).encode()]:
        message = read(response)
        assert (message.content, message.reasoning, calls_of(message)) == ("Hi", "Hm", [("f", {"a": 1})])
        assert (message.complete, message.finish_reason, message.tool_calls[0].id) == (
            True,
            "tool_calls",
            "c1",
        )


def test_a_whole_response_that_was_cut():
    message = read(WHOLE["anthropic"] | {"stop_reason": "max_tokens"})
    assert (message.complete, message.finish_reason, message.tool_calls) == (False, "length", [])
    assert (message.native_finish_reason, message.invalid_calls[0].partial) == ("max_tokens", {"a": 1})


@pytest.mark.parametrize(
    ("name", "error", "kind"),
    [
        (
            "chat",
            b'data: {"error":{"message":"Busy","type":"server_error"}}\n\ndata: [DONE]\n\n',
            "server_error",
        ),
        ("chat", b'error: {"code":500,"message":"Busy","type":"server_error"}\n\n', "server_error"),
        ("chat", b'data: {"object":"error","message":"Busy"}\n\n', "provider_error"),
        ("chat", b"event: error\ndata: Busy\n\n", "provider_error"),
        (
            "anthropic",
            sse([{"type": "error", "error": {"type": "overloaded", "message": "Busy"}}]),
            "overloaded",
        ),
        ("responses", sse([{"type": "error", "code": "server_error", "message": "Busy"}]), "server_error"),
        ("responses", sse([{"type": "response.failed", "response": {"error": {"message": "Busy"}}}]), None),
        ("gemini", b'{\n "error": {\n  "code": 503, "message": "Busy", "status": "DOWN"\n }\n}', "DOWN"),
        ("ollama", b'{"error":"Busy"}\n', "provider_error"),
    ],
)
def test_an_error_event_raises_after_the_deltas_before_it(name, error, kind):
    body = BODIES[name]
    end = b"\n" if name == "ollama" else b"\r\n\r\n" if name == "gemini" else b"\n\n"
    head = body[: body.index(end, body.index(b"Let me ")) + len(end)]
    stream, texts = read_stream([head + error]), []
    with pytest.raises(ProviderError, match="Busy") as caught:
        texts += stream.text()
    assert texts == ["Let me "]
    assert caught.value.kind == (kind or "provider_error")
    assert caught.value.message is stream.message is stream.read()
    assert (stream.message.content, stream.message.complete) == ("Let me ", False)


@pytest.mark.parametrize("response", [[b"<html>502 Bad Gateway</html>"], [{"hello": 1}], b'{"hello": 1}'])
def test_an_unknown_format_is_an_error_and_not_content(response):
    with pytest.raises(ParseError, match="no known provider format"):
        read_stream(response).read()


@pytest.mark.parametrize("pieces", [[], [""], ['{"zone": "U']])
def test_anthropic_stops_a_block_that_the_token_limit_cut(pieces):
    message = read(anthropic_events([CALLS[0], ("c2", "clock", pieces)], "max_tokens"))
    assert calls_of(message) == ARGUMENTS[:1]
    assert [(call.name, call.kind) for call in message.invalid_calls] == [("clock", "cut")]


def test_anthropic_call_without_arguments():
    assert calls_of(read(anthropic_events([("c", "now", [""])]))) == [("now", {})]


@pytest.mark.parametrize("reason", ["pause_turn", "refusal", "schema_enforcement_failed", "brand_new"])
def test_anthropic_reasons_that_are_no_success(reason):
    message = read(anthropic_events(CALLS[:1], reason))
    assert (message.complete, message.native_finish_reason) == (False, reason)
    assert (message.tool_calls, len(message.invalid_calls)) == ([], 1)
    assert bool(message.refusal) == (reason == "refusal")


def test_failed_schema_enforcement_rejects_earlier_calls_too():
    message = read_stream(anthropic_events(finish="schema_enforcement_failed")).read()
    assert (message.tool_calls, [call.kind for call in message.invalid_calls]) == ([], ["rejected"] * 2)


@pytest.mark.parametrize(
    "dropped", [(".delta",), (".delta", "text.done", "arguments.done"), (".delta", ".done", ".added")]
)
def test_responses_uses_repeated_values_when_no_delta_came(dropped):
    assert_whole_turn(read([event for event in responses_events() if not event["type"].endswith(dropped)]))


def test_responses_item_that_was_cut_before_its_arguments():
    item = {"type": "function_call", "id": "i", "call_id": "c", "name": "f", "arguments": ""}
    response = {"incomplete_details": {"reason": "max_output_tokens"}, "output": [item]}
    events = [
        {"type": f"response.output_item.{step}", "output_index": 0, "item": item}
        for step in ("added", "done")
    ]
    message = read([*events, {"type": "response.incomplete", "response": response}])
    assert (message.finish_reason, message.tool_calls, len(message.invalid_calls)) == ("length", [], 1)


def test_responses_free_text_tool():
    item = {"type": "custom_tool_call", "id": "i", "call_id": "c", "name": "sh", "input": 'echo "é"\n'}
    events = [{"type": "response.output_item.added", "output_index": 0, "item": item | {"input": ""}}]
    events += [
        {"type": "response.custom_tool_call_input.delta", "item_id": "i", "delta": d} for d in item["input"]
    ]
    message = read([*events, {"type": "response.completed", "response": {"output": [item]}}])
    assert calls_of(message) == [("sh", {"input": item["input"]})]


def test_vertex_partial_arguments():
    pieces = [
        {"jsonPath": "$.text", "stringValue": 'a"', "willContinue": True},
        {"jsonPath": "$.text", "stringValue": "b"},
        {"jsonPath": "$.rows[0].n", "numberValue": 1.0},
        {"jsonPath": "$.rows[0]['a b']", "boolValue": False},
        {"jsonPath": "$.rows[1].n", "nullValue": "NULL_VALUE"},
        {"jsonPath": "$.last", "stringValue": ""},
    ]
    events = [candidate({"functionCall": {"name": "f", "willContinue": True}})]
    events += [
        candidate({"functionCall": {"partialArgs": [piece], "willContinue": True}}) for piece in pieces
    ]
    value = {"text": 'a"b', "rows": [{"n": 1, "a b": False}, {"n": None}], "last": ""}
    assert calls_of(read([*events, candidate({"functionCall": {}}, finishReason="STOP")])) == [("f", value)]
    assert read(events).tool_calls == []


def test_gemini_in_the_sdks_spelling():
    part = {"function_call": {"name": "f", "args": {"a": 1}}, "thought_signature": "c2ln", "text": None}
    message = read([candidate(part, finish_reason="STOP") | {"usage_metadata": {"prompt_token_count": 3}}])
    assert message.to_openai()["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": "c2ln"}}
    assert (message.complete, message.usage.input_tokens) == (True, 3)


def test_ollama_generate():
    message = read([{"response": "a", "thinking": "t", "done": False}, {"response": "", "done": True}])
    assert (message.content, message.reasoning, message.complete) == ("a", "t", True)


@pytest.mark.parametrize(
    ("text", "complete"),
    [
        ("Hi [1] {x} :-[", True),
        ('{"a": 1}', True),
        ("{'a': 'x", False),
        ("{'a': 'x'}", True),
        ("{x} is a set", True),
        ('{"a": 1}\n{"a":', False),
        ("1984", True),
        ('"To be', True),
        ('{"a": "b', False),
        ('Sure:\n```json\n[{"a"', False),
        ("", True),
    ],
)
def test_plain_text_is_complete_unless_it_stops_inside_json(text, complete):
    message = read(list(text) or [""])
    assert (message.content, message.raw, message.complete) == (text, text, complete)


RECORDED = {
    "anthropic-thinking-server-tool": [],
    "anthropic-tool-use": ["get_exchange_rate"],
    "deepseek-reasoning-content": [],
    "gemini-function-call": ["get_country"],
    "gemini-thinking": [],
    "groq-think-escaped": [],
    "hf-router-think-in-content": [],
    "openai-chat-parallel-tool-calls": ["get_weather", "get_product_name"],
    "openai-chat-tool-call": ["final_result"],
    "openai-responses-function-call": ["final_result"],
    "openai-responses-reasoning": [],
    "openrouter-reasoning-comments": [],
}


@needs_data
@pytest.mark.parametrize("name", RECORDED)
def test_recorded_bodies(name):
    body = (DATA / "sse" / f"{name}.sse").read_bytes()
    message = read(random_split(body, random.Random(0), 200))
    assert (message.complete, message.errors) == (True, [])
    assert [call.name for call in message.tool_calls] == RECORDED[name]
    assert message.content or message.tool_calls
    assert all([message.usage.output_tokens, message.id, message.model])
    as_dicts = read([json.loads(line[5:]) for line in body.splitlines() if line.startswith(b"data: {")])
    assert (as_dicts.content, as_dicts.reasoning) == (message.content, message.reasoning)
    assert calls_of(as_dicts) == calls_of(message)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("name", [*EVENTS, *(f"whole {name}" for name in WHOLE)])
def test_a_value_of_the_wrong_type_is_ignored_or_named(name):
    events = copy.deepcopy(EVENTS.get(name) or [WHOLE[name.split()[1]]])
    for parent, key in list(places(events)):
        original = parent[key]
        for wrong in [None, 7, "x", ["x"], {"x": {}}] if parent is not events else []:
            parent[key] = wrong
            stream = read_stream(events)
            with contextlib.suppress(SxmlError):
                list(stream.openai_chunks())
            assert all(type(call.arguments) is dict and call.name for call in stream.message.tool_calls)
            assert stream.message.to_openai()["role"] == "assistant"
        parent[key] = original


def test_signed_reasoning_is_kept():
    redacted = {"type": "redacted_thinking", "data": "xyz"}
    events = anthropic_events()
    at = next(at for at, event in enumerate(events) if event["type"] == "content_block_stop")
    events[at:at] = [events[at - 1] | {"delta": {"type": "signature_delta", "signature": "sig"}}]
    events[-2:-2] = [{"type": "content_block_start", "index": 9, "content_block": redacted}]
    blocks = [{"type": "thinking", "thinking": "Hm, 天气?", "signature": "sig"}, redacted]
    whole = {"type": "message", "content": blocks, "stop_reason": "end_turn"}
    for response in (events, sse(events), whole):
        assert read(response).reasoning_blocks == blocks
    item = {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "xyz"}
    assert read(output_events([item])).reasoning_blocks == [item]


def output_events(items):
    done = [{"type": "response.output_item.done", "output_index": n, "item": i} for n, i in enumerate(items)]
    return [*done, {"type": "response.completed", "response": {"output": items}}]


def test_built_in_tools_that_the_caller_runs_are_calls():
    action, operation = {"commands": ["ls"]}, {"type": "delete_file", "path": "a"}
    items = [
        {"type": "shell_call", "call_id": "1", "action": action, "environment": {"type": "local"}},
        {
            "type": "shell_call",
            "call_id": "2",
            "action": action,
            "environment": {"type": "container_reference"},
        },
        {"type": "apply_patch_call", "call_id": "3", "operation": operation},
        {"type": "tool_search_call", "execution": "server", "arguments": {}},
        {"type": "computer_call", "call_id": "4", "action": {"type": "wait"}, "status": "incomplete"},
    ]
    for response in (output_events(items), {"object": "response", "status": "completed", "output": items}):
        message = read(response)
        assert calls_of(message) == [("shell", {"action": action}), ("apply_patch", {"operation": operation})]
        assert [(call.id, call.kind) for call in message.invalid_calls] == [("4", "cut")]


@pytest.mark.parametrize("body", [b'{"detail":"Not Found"}', b'{"message":"Not Found"}'])
def test_an_error_from_a_proxy(body):
    with pytest.raises(ProviderError, match="Not Found"):
        read(body)


@pytest.mark.parametrize("name", ["chat", "anthropic", "responses"])
def test_unknown_events_are_reported_once_whatever_their_shape(name):
    novel = [{"type": "response.novel", "delta": [1], "index": "a", "text": {}}]
    extra = sse(novel) + b"event: ping\ndata: 2025-01-01 12:00\n\n"
    message = read(sse(EVENTS[name][:4]) + 2 * extra + sse(EVENTS[name][4:]))
    assert "'response.novel'" in str(message.errors.pop())
    assert_whole_turn(message)


def test_the_final_text_of_responses_replaces_deltas_that_differ():
    def event(kind, **fields):
        return {"type": f"response.{kind}", "output_index": 0, **fields}

    events = [event("output_text.delta", delta=text) for text in ("[1,", "3]")]
    events += [event("output_text.done", text="[1,2,3]"), event("completed")]
    message = read_stream(events).read()
    assert (message.content, message.complete, message.errors[0].kind) == ("[1,2,3]", True, "restated")
    assert list(stream_object(events, list[int]))[-1].object == [1, 2, 3]
