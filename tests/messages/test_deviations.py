"""The ways in which OpenAI-compatible servers differ from OpenAI."""

import json

import pytest

from sxml import ParseError, ProviderError, read_stream
from tests.messages.wire import DONE, calls_of, chunk, fragment, read, sse

STOP, CALLED = chunk("stop"), chunk("tool_calls")


def arguments_from(*pieces, finish=CALLED):
    return read([fragment("", "f", id="c"), *map(fragment, pieces), finish])


@pytest.mark.parametrize(
    "delta",
    [
        {"reasoning_content": "Hm"},
        {"reasoning": "Hm"},
        {"reasoning_content": "Hm", "reasoning": "Hm"},
        {"reasoning_content": "", "reasoning": "Hm"},
        {"reasoning": "Hm", "reasoning_details": [{"type": "reasoning.text", "text": "Hm"}]},
        {
            "reasoning_details": [
                {"type": "reasoning.encrypted", "data": "x"},
                {"type": "reasoning.text", "text": "Hm"},
            ]
        },
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]},
    ],
)
def test_reasoning_under_any_name_is_read_once(delta):
    message = read(
        sse([chunk(**delta), chunk(content=[{"type": "text", "text": "a"}]), chunk("stop", content="b")])
    )
    assert (message.reasoning, message.content) == ("Hm", "ab")


def test_reasoning_in_content_without_its_opening_tag():
    events = [*(chunk(content=piece) for piece in ("Hm</th", "ink>", "Hi")), STOP]
    message = read(sse(events), dialect="Qwen/Qwen3-8B", prompt="<|im_start|>assistant\n<think>\n")
    assert (message.reasoning, message.content, message.raw) == ("Hm", "Hi", "Hm</think>Hi")
    assert (message.complete, read(events).content) == (True, "Hm</think>Hi")


def test_a_server_that_split_the_reasoning_off_overrules_the_prompt():
    events = [chunk(reasoning="Hm"), chunk(content="Hi"), STOP]
    message = read(events, dialect="Qwen/Qwen3-8B", prompt="<|im_start|>assistant\n<think>\n")
    assert (message.reasoning, message.content, message.complete) == ("Hm", "Hi", True)


def test_a_call_written_in_content_and_cut_at_any_byte():
    text = 'Hi<tool_call>\n{"name": "f", "arguments": {"a": [1, "é"]}}\n</tool_call>'
    body = sse([*(chunk(content=text[at : at + 7]) for at in range(0, len(text), 7)), STOP])
    assert calls_of(read(body, dialect="Qwen/Qwen3-8B")) == [("f", {"a": [1, "é"]})]
    for cut in range(len(body) - 2):
        message = read([body[:cut]], dialect="Qwen/Qwen3-8B")
        assert calls_of(message) in ([], [("f", {"a": [1, "é"]})])
        assert not message.complete


def test_one_delta_with_several_kinds_of_update():
    call = {"index": 0, "id": "c", "function": {"name": "f", "arguments": '{"a":1}'}}
    message = read([chunk("tool_calls", content="a", reasoning="b", refusal="c", tool_calls=[call])])
    assert (message.content, message.reasoning, message.refusal) == ("a", "b", "c")
    assert calls_of(message) == [("f", {"a": 1})]


TWO_CALLS = {
    "interleaved": [
        fragment('{"a"', "f", id="1"),
        fragment('{"b"', "g", id="2", index=1),
        fragment(":1}"),
        fragment(":2}", index=1),
    ],
    "no index": [
        fragment('{"a"', "f", id="1", index=None),
        fragment('{"b"', "g", id="2", index=None),
        fragment(":1}", id="1", index=None),
        fragment(":2}", id="2", index=None),
    ],
    "no index and no id": [
        fragment('{"a"', "f", id="", index=None),
        fragment(":1}", index=None),
        fragment('{"b":2}', "g", id="", index=None),
    ],
    "index always 0": [fragment('{"a":1}', "f", id="1"), fragment('{"b"', "g", id="2"), fragment(":2}")],
    "index always 0 and no id": [fragment('{"a":1}', "f"), fragment('{"b":2}', "g")],
    "index from 1": [fragment('{"a":1}', "f", id="1", index=1), fragment('{"b":2}', "g", id="2", index=2)],
    "one id for both": [fragment('{"a":1}', "f", id="1"), fragment('{"b":2}', "g", id="1", index=1)],
    "id and name repeated": [
        fragment('{"a"', "f", id="1", type="function"),
        fragment(":1}", "f", id="1", type="function"),
        fragment('{"b"', "g", id="2", index=1),
        fragment(":2}", "", id="", index=1),
    ],
    "arguments as objects": [fragment({"a": 1}, "f", id="1"), fragment({"b": 2}, "g", id="2", index=1)],
    "a finish after each": [fragment('{"a":1}', "f", id="1"), CALLED, fragment('{"b":2}', "g", id="2")],
}


@pytest.mark.parametrize("case", TWO_CALLS)
def test_calls_are_told_apart(case):
    message = read(sse([*TWO_CALLS[case], CALLED]) + DONE)
    assert calls_of(message) == [("f", {"a": 1}), ("g", {"b": 2})]
    assert [call.index for call in message.tool_calls] == [0, 1]
    assert all(call.id for call in message.tool_calls)
    assert message.complete


def test_name_split_over_fragments():
    message = read([fragment("", "get_", id="c"), fragment("", "time"), fragment("{}", "get_time"), CALLED])
    assert calls_of(message) == [("get_time", {})]


def test_legacy_function_call_and_free_text_tool():
    events = [
        chunk(function_call={"name": "f", "arguments": '{"a"'}),
        chunk(function_call={"arguments": ":1}"}),
    ]
    assert calls_of(read([*events, chunk("function_call")])) == [("f", {"a": 1})]
    events = [
        chunk(tool_calls=[{"index": 0, "custom": c}]) for c in ({"name": "sh", "input": ""}, {"input": 'a"'})
    ]
    assert calls_of(read([*events, CALLED])) == [("sh", {"input": 'a"'})]


def test_empty_arguments_are_an_empty_object_only_after_a_clean_finish():
    assert calls_of(arguments_from("")) == [("f", {})]
    for end in (chunk("length"), chunk("content_filter"), chunk()):
        assert arguments_from("", finish=end).tool_calls == []
        assert arguments_from("{}", finish=end).tool_calls == []


@pytest.mark.parametrize(
    "pieces",
    [
        ["{}", '{"a":', '{"b":1}}'],
        ["{}", "", " ", '{"a":{"b":1}}'],
        ["{", '{"a', '{"a":{"b"', '{"a":{"b":1}}'],
        ['{"a":', '{"a":{', '{"a":{"b":1}}'],
        ['{"a":', '{"a":{"b":1}}'],
        ['{"a":', '{"b":1}}', '{"a": {"b": 1}}'],
    ],
)
def test_placeholders_and_resent_arguments(pieces):
    [call] = arguments_from(*pieces).tool_calls
    assert (call.arguments, call.repaired) == ({"a": {"b": 1}}, False)


@pytest.mark.parametrize(
    "pieces",
    [['{"a":', '{"a":', '{"a":', "1}}}"], ['{"a":', '{"a":1}}'], ['{"a":"', "{}", "{}", "aa", "aa", '"}']],
)
def test_fragments_that_only_look_resent_are_concatenated(pieces):
    assert calls_of(arguments_from(*pieces)) == [("f", json.loads("".join(pieces)))]


def test_the_last_snapshot_wins_when_the_join_cannot_parse():
    def message_of(*pieces):
        return read_stream([fragment("", "f", id="c"), *map(fragment, pieces), CALLED]).read()

    assert calls_of(message_of('{"a":"x"}', '{"a":"xy"}')) == []  # these may as well be two calls
    assert calls_of(message_of('{"a": 1', '{"a":12}')) == [("f", {"a": 12})]
    assert calls_of(message_of('{"a":1}', '{"a":')) == []
    assert calls_of(message_of('{"a":1}{"a":')) == []


def test_stop_despite_calls_and_a_thought_signature():
    extra = {"google": {"thought_signature": "sig"}}
    message = read([fragment("{}", "f", id="c", extra_content=extra), STOP])
    assert (message.finish_reason, message.native_finish_reason) == ("tool_calls", "stop")
    assert message.to_openai()["tool_calls"][0]["extra_content"] == extra


@pytest.mark.parametrize("pieces", [['{"a": "x'], ['{"items":[', '{"a":1}'], ["{'a': 'x"]])
def test_tool_calls_finish_despite_a_cut(pieces):
    message = arguments_from(*pieces)
    assert (message.tool_calls, message.complete, message.finish_reason) == ([], False, "length")
    assert (message.invalid_calls[0].kind, message.invalid_calls[0].raw) == ("cut", "".join(pieces))


def test_azure_first_and_late_chunks():
    first = {"id": "", "object": "", "choices": [], "prompt_filter_results": []}
    late = {"choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]}
    message = read(sse([first, chunk(content="a"), STOP, late]) + DONE)
    assert (message.content, message.finish_reason, message.complete, message.id) == ("a", "stop", True, "r1")


def test_choices_are_never_merged():
    events = [chunk(index=1, content="b"), chunk(content="a"), chunk("length", index=1), STOP]
    first, second, third = (read(sse(events) + DONE, choice=choice) for choice in range(3))
    assert (first.content, first.complete, second.content, second.complete) == ("a", True, "b", False)
    assert (third.complete, third.errors[0].kind) == (False, "missing_choice")


def test_an_index_that_counts_tokens():
    body = sse([chunk(content="a"), chunk(index=1, content="b"), chunk("stop", index=2)]) + DONE
    assert (read(body, n=1).content, read(body, n=1).complete) == ("ab", True)
    assert not read(body).complete
    assert "n=1" in str(read(body).errors[0])


def test_running_usage_is_not_summed():
    events = [chunk(content="a") | {"usage": {"completion_tokens": count}} for count in (1, 2)]
    assert read([*events, STOP | {"usage": None}]).usage == {"completion_tokens": 2}


@pytest.mark.parametrize("noise", [b": OPENROUTER PROCESSING\n\n", b"data: : keepalive\n\n", b"data:\n\n"])
def test_keep_alives(noise):
    message = read([noise, sse([chunk(content="a")]), noise, sse([STOP]), noise])
    assert (message.content, message.complete) == ("a", True)


@pytest.mark.parametrize("payload", [b"{broken", b"[1]", b'{"choices": 3}'])
def test_other_bad_payloads_are_errors(payload):
    with pytest.raises(ParseError, match="an event") as caught:
        read_stream([sse([chunk(content="a")]), b"data: " + payload + b"\n\n"]).read()
    assert (caught.value.partial.content, caught.value.partial.complete) == ("a", False)


def test_missing_end_markers():
    body = sse([chunk("", content="a")])
    ends = {sse([STOP]): (True, "stop"), DONE: (True, None), DONE.strip(): (True, None), b"": (False, None)}
    for end, expected in ends.items():
        message = read([body, end])
        assert (message.content, message.complete, message.finish_reason) == ("a", *expected)


@pytest.mark.parametrize("choices", [[], [{"delta": {}, "finish_reason": "error"}]])
def test_error_under_http_200(choices):
    failure = {"error": {"code": 502, "message": "Gone"}, "choices": choices}
    with pytest.raises(ProviderError, match="Gone") as caught:
        read_stream(sse([chunk(content="a"), failure]) + DONE).read()
    assert (caught.value.status, caught.value.message.finish_reason) == (502, "error")


def test_an_emoji_cut_between_two_escapes():
    events = [
        chunk(content="\ud83d"),
        chunk(content="\ude00!"),
        fragment('{"a":"\ud83d', "f"),
        fragment('\ude00"}'),
    ]
    message = read(b"".join(f"data: {json.dumps(event)}\n\n".encode() for event in [*events, STOP]))
    assert (message.content, calls_of(message)) == ("😀!", [("f", {"a": "😀"})])


def test_invalid_utf8_and_infinite_logprobs():
    event = b'data: {"choices":[{"delta":{"content":"a\xff"},"logprobs":-Infinity}]}\n\n'
    assert read([event, event]).content == "a\ufffd" * 2


def test_legacy_completions():
    events = [{"choices": [{"text": "a"}]}, {"choices": [{"text": "b", "finish_reason": "stop"}]}]
    assert read(events).content == "ab"


def test_done_alone_does_not_show_that_a_call_has_no_arguments():
    message = read([sse([fragment("", "f", id="c")]), DONE])
    assert (message.tool_calls, message.invalid_calls[0].kind, message.complete) == ([], "cut", False)


def test_a_later_stop_does_not_hide_a_cut():
    message = read([fragment("", "f", id="c"), chunk("length"), chunk("stop")])
    assert (message.tool_calls, message.finish_reason, message.complete) == ([], "length", False)
