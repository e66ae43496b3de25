"""Write random calls in each wire format, damage them, and require that a good call is one that was written.

No damage removes the middle of a call's arguments where nothing repeats them: the bytes would be those of
another intent.
"""

import contextlib
import json

from sxml import SxmlError, parse_json, read_stream
from sxml.messages.providers import replies
from sxml.messages.whole import message_of
from tests.messages import wire
from tests.support import random_split

FRAGMENTS = ["{}", '{"a":', '{"a":1}', '"', "\\", "}", "]", ",", ":", "\n\ndata: [DONE]\n\n", "é🌦", " ", "x"]
NAMES = ["read", "write", "ls"]
TOOLS = [{"name": name, "parameters": {"type": "object", "required": ["id"]}} for name in NAMES]


def random_value(rng, depth=0):
    kind = rng.randrange(3 if depth > 1 else 5)
    if kind == 0:
        return rng.choice([0, 12, -1.5, True, None])
    if kind < 3:
        return "".join(rng.choices(FRAGMENTS, k=rng.randrange(4)))
    values = [random_value(rng, depth + 1) for _ in range(rng.randint(1, 3))]
    return values if kind == 3 else dict(zip("abc", values, strict=False))


def chat(calls, is_cut, rng):
    has_ids, repeats_name = rng.random() < 0.7, rng.random() < 0.2
    numbering = rng.choice([lambda n: n, lambda n: n, lambda n: 0, lambda n: None, lambda n: n + 1])
    events, entries = [wire.chunk(role="assistant")], []
    for number, (name, text) in enumerate(calls):
        call_id, index = f"c{number}" if has_ids else None, numbering(number)
        pieces = random_split(text, rng, 9)
        # Without ids or a clean end, `{"a":` and `{"a":1}` may be the start of a deeper value.
        if has_ids and not is_cut and rng.random() < 0.2:
            pieces = ["".join(pieces[: at + 1]) for at in range(len(pieces))]
        events.append(wire.fragment(rng.choice(["", "", "{}"]), name, index=index, id=call_id))
        again = {"name": name, "id": call_id} if repeats_name and has_ids else {}
        events += [wire.fragment(piece, index=index, **again) for piece in pieces]
        entries.append({"id": call_id, "function": {"name": name, "arguments": text}})
    reason = "length" if is_cut else rng.choice(["tool_calls", "stop"])
    whole = {"choices": [{"message": {"tool_calls": entries}, "finish_reason": reason}]}
    return [*events, wire.chunk(reason)], whole


def anthropic(calls, is_cut, rng):
    reason = "max_tokens" if is_cut else "tool_use"
    events = wire.anthropic_events(
        [(f"c{n}", name, random_split(text, rng, 9)) for n, (name, text) in enumerate(calls)], reason
    )
    blocks = [{"type": "tool_use", "name": name, "input": mended(text)} for name, text in calls]
    return events, {"type": "message", "content": blocks, "stop_reason": reason}


def responses(calls, is_cut, rng):
    same_index, new_ids = rng.choice([(False, False), (False, False), (True, False), (False, True)])
    events, items = [], []

    def add(kind, number, **fields):
        item_id = f"i{len(events) if new_ids else number}"
        if "item" in fields:
            fields["item"] = fields["item"] | {"id": item_id}
        place = {"output_index": 0 if same_index else number, "item_id": item_id}
        events.append({"type": f"response.{kind}", **place, **fields})

    for number, (name, text) in enumerate(calls):
        item = {"type": "function_call", "call_id": f"c{number}", "name": name, "arguments": text}
        add("output_item.added", number, item=item | {"arguments": ""})
        for piece in random_split(text, rng, 9):
            add("function_call_arguments.delta", number, delta=piece)
        add("function_call_arguments.done", number, arguments=text)
        add("output_item.done", number, item=item)
        items.append(item | {"id": f"i{number}" + "z" * new_ids})
    status = "incomplete" if is_cut else "completed"
    whole = {"object": "response", "status": status, "output": items}
    return [*events, {"type": f"response.{status}", "response": whole}], whole


def vertex(calls, is_cut, rng):
    events = []
    for number, (name, text) in enumerate(calls, 1):
        events.append(wire.candidate({"functionCall": {"name": name, "willContinue": True}}))
        pieces = list(_partial_args(mended(text), "$"))
        events.append(wire.candidate({"functionCall": {"partialArgs": pieces, "willContinue": True}}))
        end = {"finishReason": "MAX_TOKENS" if is_cut else "STOP"} if number == len(calls) else {}
        events.append(wire.candidate({"functionCall": {}}, **end))
    return events, None


def _partial_args(value, path):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _partial_args(inner, f"{path}.{key}" if isinstance(key, str) else f"{path}[{key}]")
    else:
        kinds = {str: "stringValue", bool: "boolValue", type(None): "nullValue"}
        yield {"jsonPath": path, kinds.get(type(value), "numberValue"): value}


def ollama(calls, is_cut, rng):
    entries = [{"function": {"name": name, "arguments": mended(text)}} for name, text in calls]
    entries = entries[: -1 if is_cut else None]
    end = {"done": True, "done_reason": "length" if is_cut else "stop"}
    events = [{"message": {"tool_calls": [entry]}, "done": False} for entry in entries]
    return [*events, {"message": {}, **end}], {"message": {"tool_calls": entries}, **end}


def mended(text):
    """As a server decodes arguments that were cut."""
    with contextlib.suppress(SxmlError):
        return parse_json(text, partial=True)
    return {}


FORMATS = [chat, chat, anthropic, responses, vertex, ollama]


def check_random_turn(rng):
    intent = [(rng.choice(NAMES), {"a": random_value(rng), "id": n}) for n in range(rng.randint(1, 3))]
    calls = [(name, json.dumps(value, ensure_ascii=rng.random() < 0.5)) for name, value in intent]
    if is_cut := rng.random() < 0.4:
        calls[-1] = calls[-1][0], calls[-1][1][: rng.randint(0, len(calls[-1][1]))]
    write = rng.choice(FORMATS)
    events, whole = write(calls, is_cut, rng)

    streamed = _read(random_split(wire.sse(events), rng, 200), intent)
    assert streamed.complete != is_cut
    assert wire.calls_of(streamed) == intent or is_cut
    if whole is not None:
        for message in (_read(whole, intent), message_of(replies(whole)[0], tools=TOOLS)):
            assert (wire.calls_of(message), message.complete) == (wire.calls_of(streamed), streamed.complete)

    body = wire.sse(events)
    broken = _read([body[: rng.randrange(len(body))], rng.choice([b"", b"\n\n" + wire.DONE])], intent)
    assert not (broken.complete and broken.invalid_calls)

    at = rng.randrange(len(events))
    if write is responses or not _has_arguments(events[at]):
        _read(events[:at] + events[at + 1 :], intent)
        _read(events[: at + 1] + events[at:], intent)


def _has_arguments(event):
    text = json.dumps(event)
    return "partial_json" in text or "partialArgs" in text or '"arguments": "' in text.replace('s": ""', "")


def _read(response, intent):
    stream = read_stream(response, tools=TOOLS)
    with contextlib.suppress(SxmlError):
        stream.read()
    written = [json.dumps(call) for call in intent]
    assert all(json.dumps(call) in written for call in wire.calls_of(stream.message)), response
    return stream.message
