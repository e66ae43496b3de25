"""What `BlockEncoder` tells an encoder, with no stream."""

from sxml import MessageParser, read_stream
from sxml.messages.encoders.base import BlockEncoder
from tests.messages.wire import anthropic_events


class Outline(BlockEncoder):
    def on_block(self, ended, started):
        self.output.append(started)

    def on_invalid_call(self, call):
        self.output.append(f"{call.name} is {call.kind}")


def test_blocks_come_in_order_and_an_invalid_call_in_its_place():
    call = '<tool_call>{{"name": "{}", "arguments": {}}}</tool_call>'.format
    cut = '<tool_call>{"name": "h", "arguments": {"a'
    text = "<think>Hm</think>A" + call("f", '{"a": 1, "a": 2}') + "B" + call("g", "{}") + cut
    for pieces in ([text], text):
        parser = MessageParser("hermes")
        outline = Outline(parser)
        for delta in [*(delta for piece in pieces for delta in parser.write(piece)), *parser.end()]:
            outline.write(delta)
        outline.end(parser.message)
        expected = ["reasoning", "content", 0, "f is invalid_json", "content", 1, 2, "h is cut", None]
        assert list(outline.output) == expected


def test_a_call_that_is_rejected_later_is_announced_at_the_end():
    stream = read_stream(anthropic_events([("a", "f", ["{}"]), ("b", "g", ["{}"])], "malformed_tool_use"))
    outline = Outline(stream)
    for delta in stream:
        outline.write(delta)
    outline.end(stream.message)
    assert sorted(item for item in outline.output if " is " in str(item)) == [
        "f is malformed",
        "g is malformed",
    ]
