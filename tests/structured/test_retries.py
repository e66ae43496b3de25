"""What each real client raises when a provider on loopback refuses, and what `generate` does about it."""

import json
import struct
import typing
import urllib.request
import zlib

import httpx
import pytest
from openai.types.responses import ResponseError

from sxml import GenerationError, generate
from tests.messages.server import Provider
from tests.messages.wire import sse
from tests.structured.replies import ADA, ASK, BAD, GOOD, Person

SLOW_DOWN = {
    "error": {
        "code": 429,
        "status": "RESOURCE_EXHAUSTED",
        "message": "Slow down",
        "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7s"}],
    }
}


@pytest.fixture
def server():
    with Provider() as server:
        yield server


def refuse(server, body, status, **headers):
    server.play(json.dumps(body).encode(), status=status, content_type="application/json", headers=headers)


@pytest.fixture
def waits(monkeypatch):
    """Runs a call that fails twice, and gives the wait between; nothing if it is not tried again."""

    def run(call):
        slept = []
        monkeypatch.setattr("sxml.structured.generation.attempts.sleep", slept.append)
        with pytest.raises(GenerationError):
            generate(call, ASK, Person, max_attempts=2, backoff=0)
        return slept

    return run


@pytest.mark.parametrize("library", ["httpx", "httpx, raised", "requests", "requests, raised", "urllib"])
def test_retry_after_is_obeyed(server, waits, library):
    requests = pytest.importorskip("requests")
    refuse(server, {"error": "Slow down"}, 429, **{"Retry-After": "7"})
    call = {
        "httpx": lambda messages: httpx.post(server.url),
        "httpx, raised": lambda messages: httpx.post(server.url).raise_for_status(),
        "requests": lambda messages: requests.post(server.url, stream=True),
        "requests, raised": lambda messages: requests.post(server.url).raise_for_status(),
        "urllib": lambda messages: urllib.request.urlopen(server.url, b""),
    }[library]
    assert waits(call) == [7]


@pytest.mark.parametrize("code", typing.get_args(ResponseError.model_fields["code"].annotation))
def test_of_a_failed_responses_codes_only_the_servers_own_are_retried(waits, code):
    response = {
        "object": "response",
        "status": "failed",
        "output": [],
        "error": {"code": code, "message": "No"},
    }
    is_transient = code in ("server_error", "rate_limit_exceeded", "vector_store_timeout")
    assert waits(lambda messages: [{"type": "response.failed", "response": response}]) == [0] * is_transient


@pytest.fixture
def gemini(server):
    genai = pytest.importorskip("google.genai")
    with genai.Client(vertexai=False, api_key="test", http_options={"base_url": server.url}) as client:
        yield client.models


def test_geminis_retry_delay_is_obeyed(server, waits, gemini):
    refuse(server, SLOW_DOWN, 429)
    assert waits(lambda messages: httpx.post(server.url)) == [7]
    for method in (gemini.generate_content, gemini.generate_content_stream):
        assert waits(lambda messages, method=method: method(model="m", contents="Who?")) == [7]


@pytest.mark.parametrize("form", ["str", "part", "content", "list"])
def test_geminis_sdk_takes_the_correction(server, gemini, form):
    from google.genai import types

    part, replies, sent = types.Part(text="Who?"), [BAD, GOOD], []
    question = {"str": "Who?", "part": part, "content": types.UserContent([part]), "list": [part]}[form]

    def call(messages):
        sent[:] = messages
        content = {"role": "model", "parts": [{"text": replies.pop(0)}]}
        server.play(sse([{"candidates": [{"content": content, "finishReason": "STOP"}]}]))
        return gemini.generate_content_stream(model="m", contents=messages)

    assert generate(call, [question], Person).object == ADA
    assert [turn["role"] for turn in sent[1:]] == ["model", "user"]


@pytest.fixture
def bedrock(server):
    session, config = map(pytest.importorskip, ("botocore.session", "botocore.config"))
    client = session.get_session().create_client(
        "bedrock-runtime",
        region_name="us-east-1",
        endpoint_url=server.url,
        aws_access_key_id="test",
        aws_secret_access_key="test",
        config=config.Config(retries={"total_max_attempts": 1}, defaults_mode="legacy", proxies={}),
    )
    yield client
    client.close()


@pytest.mark.parametrize(
    ("code", "status", "expected"),
    [
        ("ThrottlingException", 429, [7]),
        ("ThrottlingException", 400, [7]),
        ("ServiceUnavailableException", 503, [7]),
        ("ValidationException", 400, []),
        ("AccessDeniedException", 403, []),
    ],
)
def test_bedrocks_refusals(server, waits, bedrock, code, status, expected):
    refuse(server, {"message": "No"}, status, **{"x-amzn-errortype": code, "Retry-After": "7"})
    assert waits(lambda messages: bedrock.converse(modelId="m")) == expected


@pytest.mark.parametrize(("code", "expected"), [("throttlingException", [0]), ("validationException", [])])
def test_bedrocks_errors_inside_a_stream(server, waits, bedrock, code, expected):
    fields = {b":message-type": b"exception", b":exception-type": code.encode()}
    headers = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in fields.items())
    frame = struct.pack(">II", len(headers) + 18, len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + b"{}"
    server.play(
        frame + struct.pack(">I", zlib.crc32(frame)), content_type="application/vnd.amazon.eventstream"
    )
    assert waits(lambda messages: bedrock.converse_stream(modelId="m")["stream"]) == expected
