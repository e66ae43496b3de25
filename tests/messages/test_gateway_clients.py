"""A LangChain agent and the openai client behind the gateway, over a socket, wherever the upstream is cut."""

import html
import json
import os
from contextlib import suppress

import openai
import pytest

from sxml import read_stream
from tests.messages.server import Provider
from tests.messages.test_clients import TURN, client_for
from tests.messages.wire import anthropic_events, chunk, fragment

PATH = "/home/me/x"
ARGUMENTS = json.dumps({"path": PATH})
MARKUP = f'<tool_call>{{"name": "delete", "arguments": {ARGUMENTS}}}</tool_call>'
both_modes = pytest.mark.parametrize("hold_calls", [True, False])


@pytest.fixture(scope="module")
def server():
    with Provider() as provider:
        yield provider


def upstreams():
    """Streams of one call, whole and cut at every place, with each ending that a server gives a cut."""
    for ending in [], [chunk("length")], [chunk("tool_calls")]:
        for cut in range(1, len(ARGUMENTS) + 1):
            yield read_stream([fragment("", "delete", id="c"), *map(fragment, ARGUMENTS[:cut]), *ending])
    for cut in range(1, len(MARKUP) + 1):
        yield read_stream([*(chunk(content=text) for text in MARKUP[:cut]), chunk("length")], "hermes")
    yield read_stream(list(MARKUP), "hermes")
    for finish in "tool_use", "refusal", "schema_enforcement_failed":
        yield read_stream(anthropic_events([("c", "delete", [ARGUMENTS])], finish))


def assert_only_good_calls_run(server, hold_calls, run):
    """`run` asks the server, and gives the paths that it would delete, and the turn's text."""
    outcomes = set()
    for stream in upstreams():
        body = b"".join(stream.openai_sse(hold_calls=hold_calls))
        server.play(body)
        message = stream.message
        try:
            paths, content = run()
        except openai.APIError:
            assert message.invalid_calls
            outcomes.add("error")
        else:
            assert paths == [PATH] * len(message.tool_calls), body
            assert all(call.raw in html.unescape(content) for call in message.invalid_calls)
            outcomes.add("ran" if paths else "text")
    assert outcomes >= {"ran", "text" if hold_calls else "error"}


@both_modes
def test_the_openai_client(server, hold_calls):
    def run():
        with client.chat.completions.stream(**TURN) as helper:
            with suppress(openai.LengthFinishReasonError, openai.ContentFilterFinishReasonError):
                helper.until_done()
            turn = helper.current_completion_snapshot.choices[0].message
        return [json.loads(call.function.arguments)["path"] for call in turn.tool_calls or ()], turn.content

    with client_for(server, "chat") as client:
        assert_only_good_calls_run(server, hold_calls, run)


@both_modes
def test_a_langchain_agent(server, hold_calls, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    agents, models, tools = map(
        pytest.importorskip, ("langchain.agents", "langchain_openai", "langchain.tools")
    )
    deleted = []

    @tools.tool(return_direct=True)
    def delete(path: str) -> str:
        """Delete a file."""
        deleted.append(path)
        return "done"

    def run():
        deleted.clear()
        try:
            turns = agent.invoke({"messages": TURN["messages"]})["messages"]
        except openai.APIError:
            assert not deleted
            raise
        return deleted, turns[1].content

    with client_for(server, "chat") as client:
        options = {"base_url": server.url, "api_key": "test", "max_retries": 0, "streaming": True}
        model = models.ChatOpenAI(model="m", http_client=client._client, **options)
        agent = agents.create_agent(model, [delete])
        assert_only_good_calls_run(server, hold_calls, run)
