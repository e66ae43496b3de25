"""Each private attribute of another library that sxml reads. Without one, sxml silently falls back."""

import threading
from unittest.mock import Mock

import pytest
from anthropic._tracing import SpanEndingStream

from sxml import read_stream
from sxml.messages.sources.sdk import unread_response
from tests.messages.server import STALL, Provider
from tests.messages.test_clients import TURN, WAYS, client_for
from tests.messages.test_transports import sync_response
from tests.messages.wire import BODIES, assert_whole_turn, chunk, read, sse

HI = sse([chunk(content="Hi")])


@pytest.fixture(scope="module")
def server():
    with Provider() as provider:
        yield provider


def assert_closing_wakes_the_reader(response):
    """A reader that is not woken waits for a timeout, and the shortest of those is five seconds."""
    stream = read_stream(response)
    assert next(stream).text == "Hi"
    reader = threading.Thread(target=stream.read, daemon=True)
    reader.start()
    reader.join(0.05)
    threading.Thread(target=stream.close, daemon=True).start()
    reader.join(3)
    assert not reader.is_alive()


@pytest.mark.parametrize("name", ["httpx", "requests", "urllib", "openai"])
def test_the_socket_of_each_client_is_found(server, name):
    """httpx's `network_stream`, urllib's `fp.raw._sock`, and the `_response` of OpenAI's helper."""
    server.play(HI, STALL)
    with sync_response(name, server) as response:
        assert_closing_wakes_the_reader(response)


def test_the_socket_under_a_raw_response_is_found(server):
    server.play(HI, STALL)
    with client_for(server, "chat", timeout=None) as client:
        create = client.chat.completions.with_streaming_response.create
        assert_closing_wakes_the_reader(create(**TURN, stream=True))


def test_requests_tells_whether_an_unchunked_body_has_been_read(server):
    """`_content_consumed` and `raw.chunked`."""
    server.play(HI, STALL, chunked=False)
    with sync_response("requests", server) as response, read_stream(response) as stream:
        assert (response._content_consumed, response.raw.chunked) == (False, False)
        assert next(stream).text == "Hi"
        assert not response.raw.closed
    server.play(BODIES["chat"], chunked=False)
    with sync_response("requests", server) as response:
        assert response.content == BODIES["chat"]
        assert_whole_turn(read(response))


@pytest.mark.parametrize("way", ["chat", "responses", "anthropic", "anthropic helper"])
def test_the_response_under_an_sdks_stream_is_found(server, way):
    """The names of the SDKs' classes, and their `response`."""
    wire, request = WAYS[way]
    server.play(BODIES[wire])
    with client_for(server, wire) as client, request(client) as stream:
        assert unread_response(stream, is_ours=True) is stream.response


def test_a_stream_that_anthropic_traces_is_left_to_the_sdk(server):
    """`stream_observer`."""
    server.play(BODIES["anthropic"])
    with client_for(server, "anthropic") as client, WAYS["anthropic"][1](client) as stream:
        stream.response.stream = SpanEndingStream(stream.response.stream, Mock())
        assert unread_response(stream, is_ours=False) is None
