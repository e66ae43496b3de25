"""Provider streams against the providers' SDKs, on a mock transport, and many streams on one event loop."""

import asyncio
import gc
import json
import random
import statistics
import time
import tracemalloc

import anthropic
import httpx2
import openai
import pytest

from bench import corpus
from sxml import read_stream
from tests.messages.wire import DONE, anthropic_events, sse

TURN = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}
TEXT = "".join(corpus.texts()[::20])


def chat_event(delta, finish=None):
    """With every field that OpenAI sends."""
    chunk = {
        "id": "chatcmpl-C1KMMrEA9QLIX25pFjKjoRdNkO0nN",
        "object": "chat.completion.chunk",
        "created": 1754432626,
        "model": "gpt-4o-2024-08-06",
        "service_tier": "default",
        "system_fingerprint": "fp_ff25b2783a",
        "choices": [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}],
        "usage": None,
        "obfuscation": "fJykmX6H",
    }
    return f"data: {json.dumps(chunk, ensure_ascii=False, separators=(',', ':'))}\n\n".encode()


def client_of(kind, pieces):
    def respond(request):
        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=iter(pieces))

    return kind(api_key="test", http_client=httpx2.Client(transport=httpx2.MockTransport(respond)))


@pytest.mark.parametrize("contender", ["sxml", "openai"])
@pytest.mark.parametrize("reads", ["an event a read", "16 KB reads"])
def test_sse_to_deltas(race, reads, contender):
    tokens = corpus.tokens(TEXT)[:5000]
    pieces = [*(chat_event({"content": token}) for token in tokens), chat_event({}, "stop"), DONE]
    if reads == "16 KB reads":
        body = b"".join(pieces)
        pieces = [body[start : start + 2**14] for start in range(0, len(body), 2**14)]
    client = client_of(openai.OpenAI, pieces)

    def run():
        response = client.chat.completions.create(**TURN, stream=True)
        if contender == "sxml":
            return [delta.text for delta in read_stream(response)]
        return [text for chunk in response if (text := chunk.choices[0].delta.content)]

    assert race(f"SSE to deltas, {reads}", contender, run, count=len(tokens), unit="event", goal=10) == tokens


@pytest.mark.parametrize("given", ["SSE bytes", "dict chunks"])
def test_without_a_client(race, given):
    tokens = corpus.tokens(TEXT)[:5000]
    pieces = [*(chat_event({"content": token}) for token in tokens), chat_event({}, "stop")]
    if given == "dict chunks":
        pieces = [json.loads(piece.removeprefix(b"data:")) for piece in pieces]

    def run():
        return [delta.text for delta in read_stream(pieces)]

    assert race(f"Deltas from {given} in memory", "sxml", run, count=len(tokens), unit="event") == tokens


@pytest.mark.parametrize("contender", ["sxml", "anthropic"])
def test_tool_call_with_live_arguments(race, contender):
    code = TEXT.encode()[: 2**16].decode(errors="ignore")
    fragments = corpus.tokens(json.dumps({"path": "notes.md", "code": code}, ensure_ascii=False))
    events = anthropic_events([("c", "write_file", fragments)])
    client = client_of(anthropic.Anthropic, [sse([event]) for event in events])

    def run():
        manager = client.messages.stream(**TURN, max_tokens=9)
        if contender == "sxml":
            for delta in read_stream(manager):
                if delta.kind == "tool_arguments":
                    live = delta.call.arguments
        else:
            with manager as stream:
                for event in stream:
                    if event.type == "input_json":
                        live = event.snapshot
        return live

    work = "64 KB tool call, arguments read after each fragment"
    rounds = 10 if contender == "sxml" else 3
    assert (
        race(work, contender, run, count=len(fragments), unit="event", goal=20, rounds=rounds)["code"] == code
    )


def test_concurrent_streams(race):
    """Added latency runs from the moment that a stream's bytes are at hand until its delta is."""
    streams, pause = 1000, 0.02  # 50 tokens a second each
    events = [chat_event({"content": token}) for token in corpus.tokens(TEXT)[:100]]

    async def follow(rng, latencies, before_the_end):
        arrived = 0.0

        async def source():
            nonlocal arrived
            await asyncio.sleep(rng.random() * pause)
            for event in events:
                await asyncio.sleep(pause)
                arrived = time.perf_counter()
                yield event
            await before_the_end()
            yield chat_event({}, "stop")

        async with read_stream(source()) as stream:
            async for _ in stream:
                latencies(time.perf_counter() - arrived)
        assert stream.message.complete

    async def follow_all(latencies, at_the_peak=lambda: None):
        rng, barrier = random.Random(0), asyncio.Barrier(streams)

        async def wait_for_all():
            if await barrier.wait() == streams - 1:
                at_the_peak()

        await asyncio.gather(*(follow(rng, latencies, wait_for_all) for _ in range(streams)))

    sizes, latencies = [], []
    gc.collect()
    tracemalloc.start()
    asyncio.run(follow_all(bool, lambda: sizes.append(tracemalloc.get_traced_memory()[0])))
    tracemalloc.stop()
    notes = {"KB a stream, with its task": round(sizes[0] / streams / 1024, 1)}

    def run():
        asyncio.run(follow_all(latencies.append))
        notes["p99 added latency, µs"] = round(statistics.quantiles(latencies, n=100)[-1] * 1e6, 1)

    work = "1,000 paced streams on one event loop"
    race(work, "sxml", run, count=streams * len(events), unit="event", rounds=1, notes=notes)
    print(notes)
    assert len(latencies) == streams * len(events)
