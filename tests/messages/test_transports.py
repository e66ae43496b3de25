"""Every HTTP client hangs up however its reader leaves, and hands over the wait that a server asks for."""

import asyncio
import gc
import urllib.error
import urllib.request
from contextlib import asynccontextmanager, contextmanager

import aiohttp
import httpx
import openai
import pytest
import requests
from starlette.responses import StreamingResponse

from sxml import ProviderError, read_stream
from tests.messages.server import STALL, Provider
from tests.messages.test_clients import NO_TLS, TURN, client_for
from tests.messages.wire import chunk, fragment, sse

HEAD = sse([chunk(content="Hi"), fragment('{"a": "x', "f", id="c")])
VIEWS = {
    "text": lambda stream: stream.text(),
    "field": lambda stream: stream.field("$.a"),
    "openai_chunks": lambda stream: stream.openai_chunks(),
    "openai_sse": lambda stream: stream.openai_sse(),
}
sync_clients = pytest.mark.parametrize("name", ["httpx", "requests", "urllib", "openai"])
async_clients = pytest.mark.parametrize(
    "name", ["httpx", "aiohttp", "aiohttp unsent", "openai", "openai on aiohttp"]
)


@pytest.fixture(scope="module")
def server():
    with Provider() as provider:
        yield provider


@pytest.fixture(autouse=True)
def _no_help_from_the_collector():
    gc.disable()
    yield
    gc.enable()


@contextmanager
def sync_response(name, server):
    if name == "httpx":
        with httpx.Client(verify=NO_TLS, trust_env=False) as client:
            yield client.stream("POST", server.url)
    elif name == "requests":
        with requests.Session() as session:
            session.trust_env = False
            yield session.post(server.url, stream=True)
    elif name == "urllib":
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(server.url, b"")
        except urllib.error.HTTPError as error:
            response = error
        yield response
    else:
        with client_for(server, "chat") as client:
            yield client.chat.completions.stream(**TURN)


@asynccontextmanager
async def async_response(name, server):
    if name == "httpx":
        async with httpx.AsyncClient(verify=NO_TLS, trust_env=False) as client:
            yield client.stream("POST", server.url)
    elif name.startswith("aiohttp"):
        async with aiohttp.ClientSession() as session:
            request = session.post(server.url)
            yield request if name.endswith("unsent") else await request
    else:
        client = client_for(server, "chat", is_async=True)
        if name.endswith("aiohttp"):
            client = client.copy(http_client=openai.DefaultAioHttpClient(verify=NO_TLS, trust_env=False))
        async with client:
            yield client.chat.completions.create(**TURN, stream=True)


async def assert_hangs_up(server):
    assert await asyncio.to_thread(server.hung_up.wait, 5)


@sync_clients
@pytest.mark.parametrize("view", VIEWS)
def test_leaving_a_views_loop(server, name, view):
    server.play(HEAD, STALL)
    with sync_response(name, server) as response:
        items = VIEWS[view](read_stream(response))
        for _ in items:
            break
        assert server.hung_up.wait(5)
    assert "closed" in [error.kind for error in items.stream.message.errors]


@async_clients
@pytest.mark.parametrize("view", VIEWS)
def test_leaving_a_views_async_loop(server, name, view):
    async def main():
        async with async_response(name, server) as response:
            items = VIEWS[view](read_stream(response))
            async for _ in items:
                break
            await assert_hangs_up(server)

    server.play(HEAD, STALL)
    asyncio.run(main())


@sync_clients
def test_dropping_a_stream(server, name):
    server.play(HEAD, STALL)
    with sync_response(name, server) as response:
        next(read_stream(response))
        assert server.hung_up.wait(5)


@async_clients
def test_dropping_an_async_stream(server, name):
    async def main():
        async with async_response(name, server) as response:
            await anext(read_stream(response))
            await assert_hangs_up(server)

    server.play(HEAD, STALL)
    asyncio.run(main())


def test_dropping_a_view_that_was_never_read(server):
    async def main():
        async with async_response("aiohttp", server) as response:
            read_stream(response).openai_sse()
            await assert_hangs_up(server)

    server.play(HEAD, STALL)
    asyncio.run(main())


@pytest.mark.parametrize("name", ["httpx", "aiohttp unsent", "openai"])
def test_closing_while_the_request_is_on_its_way(server, name):
    async def slowly(response):
        await sent.wait()
        return await response if name != "httpx" else response

    async def main():
        async with async_response(name, server) as response:
            stream = read_stream(asyncio.ensure_future(slowly(response)))
            reading = asyncio.ensure_future(stream.aread())
            await asyncio.sleep(0)
            await stream.aclose()
            sent.set()
            assert not (await reading).complete
            await assert_hangs_up(server)

    sent = asyncio.Event()
    server.play(HEAD, STALL)
    asyncio.run(main())


@async_clients
@pytest.mark.parametrize("during", ["a read", "a send"])
def test_a_client_that_leaves_starlette(server, name, during):
    async def send(event):
        if event.get("body"):
            left.set()
            if during == "a send":
                await asyncio.Event().wait()

    async def receive():
        await left.wait()
        return {"type": "http.disconnect"}

    async def main():
        async with async_response(name, server) as response:
            await StreamingResponse(read_stream(response).openai_sse())({"type": "http"}, receive, send)
            await assert_hangs_up(server)

    left = asyncio.Event()
    server.play(HEAD, STALL)
    asyncio.run(main())


@pytest.mark.parametrize("name", ["httpx", "requests", "urllib", "aiohttp", "async httpx"])
def test_retry_after(server, name):
    async def read_async():
        async with async_response(name.removeprefix("async "), server) as response:
            await read_stream(response).aread()

    def read():
        if name in ("aiohttp", "async httpx"):
            return asyncio.run(read_async())
        with sync_response(name, server) as response:
            read_stream(response).read()

    server.play(b'{"error": "Slow down"}', status=429, headers={"Retry-After": "7"})
    with pytest.raises(ProviderError, match="Slow down") as caught:
        read()
    assert (caught.value.status, caught.value.retry_after) == (429, 7)
