"""The parser's life cycle, its callbacks and sinks, and misuse."""

import copy
import gc
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from sxml import CallbackSink, ListSink, ParseError, PatchSink, Sink, SxmlConfig, SxmlParser, parse
from tests.tags.helpers import sketch, streaming, write_all
from tests.tags.promises import Recorder

CONFIG = SxmlConfig(["a", streaming("t")])


def listed(chunks, config=CONFIG):
    sink = ListSink()
    write_all(SxmlParser(config, sink=sink), chunks)
    return sketch(sink.events)


def test_on_event_gets_each_event_as_soon_as_it_is_final():
    parser, seen = SxmlParser(CONFIG), []
    parser.on_event(lambda event: seen[-1].extend(sketch([event])))
    for chunk in ["x", "<a>", "1", "</a>", "y<t>2", "</t>", "z", None]:
        seen.append([])
        parser.end() if chunk is None else parser.write(chunk)
    assert seen == [[], ["x"], [], ["a[1]"], ["y"], ["t[2]"], [], ["z"]]


@pytest.mark.parametrize("register", ["on_event", "on_delta", "on_error"])
def test_callbacks_are_decorators_and_run_in_order(register):
    parser, calls = SxmlParser(CONFIG), []

    def first(_):
        calls.append(1)

    assert getattr(parser, register)(first) is first
    getattr(parser, register)(lambda _: calls.append(2))
    write_all(parser, ["</a>"])
    assert calls == [1, 2]


@pytest.mark.parametrize("register", ["on_event", "on_delta", "on_error"])
def test_a_callback_comes_before_the_first_write_and_is_a_plain_function(register):
    async def coroutine(_):
        pass

    parser = SxmlParser(CONFIG)
    with pytest.raises(TypeError, match="takes a function"):
        getattr(parser, register)(None)
    with pytest.raises(TypeError, match="async for"):
        getattr(parser, register)(coroutine)
    parser.write("")
    with pytest.raises(RuntimeError, match="before the first write"):
        getattr(parser, register)(print)


def test_callbacks_work_beside_a_sink():
    sink, events = ListSink(), []
    parser = SxmlParser(CONFIG, sink=sink)
    parser.on_event(events.append)
    write_all(parser, "x<a/>")
    assert sketch(events) == sketch(sink.events) == ["x", "a[]"]
    assert repr(sink) == "ListSink(2 events)"


def test_callback_sink():
    events, deltas, errors = [], [], []
    sink = CallbackSink(on_event=events.append, on_delta=deltas.append, on_error=errors.append)
    write_all(SxmlParser(CONFIG, sink=sink), ["x</a>"])
    assert sketch(events) == ["".join(delta.text for delta in deltas)] == ["x</a>"]
    assert [error.kind for error in errors] == ["stray_close"]
    assert repr(CallbackSink(on_delta=print)) == "CallbackSink(on_delta=<built-in function print>)"


def test_a_user_sink_gets_everything_in_order():
    sink = Recorder()
    parser = SxmlParser(CONFIG, sink=sink)
    parser.write("x<t>y")
    assert sink.ends == 0
    parser.end()
    parser.end()
    assert [entry[0] for entry in sink.log] == ["text", "event", "open", "text", "error", "close", "event"]
    assert sink.ends == 1


def test_a_sink_need_override_nothing():
    parser = SxmlParser(CONFIG, sink=Sink())
    write_all(parser, "x<a>y")
    assert [error.kind for error in parser.errors] == ["unclosed"]


def test_a_subclass_of_patch_sink_can_have_hooks_too():
    class Both(PatchSink):
        def on_event(self, event):
            events.append(event)

    parser, events = SxmlParser(CONFIG, sink=Both()), []
    parser.write("<a/>")
    assert list(parser.try_pull().append) == events == [{"type": "a", "name": "a", "content": ""}]


def test_end_is_final_until_reset():
    sink = ListSink()
    parser = SxmlParser(CONFIG, sink=sink)
    assert not parser.is_end
    write_all(parser, ["<a>1"])
    parser.end("length")
    assert (parser.is_end, len(parser.errors)) == (True, 1)
    with pytest.raises(RuntimeError, match=r"reset\(\)"):
        parser.write("x")
    parser.reset()
    assert (parser.is_end, parser.errors) == (False, [])
    write_all(parser, ["y"])
    assert sketch(sink.events) == ["a[1]!", "y"]
    assert sink.events[1].start == 0


@pytest.mark.parametrize("unfinished", ["<a>x", "<t>x", "<a k='", "`", "```\n", "中".encode()[:1]])
def test_reset_forgets_the_input_and_unpulled_patches(unfinished):
    parser, events = SxmlParser(CONFIG, skip_fences=True), []
    parser.write(unfinished)
    parser.reset()
    assert parser.try_pull() is None
    write_all(parser, [b"`<a>` <a/>"])
    for patch in parser:
        patch.apply(events)
    assert sketch(events) == ["`<a>` ", "a[]"]


@pytest.mark.parametrize("register", ["on_event", "on_delta", "on_error"])
@pytest.mark.parametrize("error", [ValueError("mine"), KeyboardInterrupt(), StopIteration()])
def test_an_exception_from_a_callback_stops_the_parser(register, error):
    sink, armed = ListSink(), []
    parser = SxmlParser(CONFIG, sink=sink)

    @getattr(parser, register)
    def fail(_):
        if armed:
            raise armed.pop()

    parser.write("<a>1</a>")
    armed.append(error)
    with pytest.raises(type(error)) as raised:
        parser.write("</a><a>2</a>")
    assert raised.value is error
    assert sketch(sink.events)[0] == "a[1]"
    with pytest.raises(RuntimeError, match=r"reset\(\)"):
        parser.write("x")
    parser.reset()
    write_all(parser, ["<a>3</a>"])
    assert sketch(sink.events)[-1] == "a[3]"


@pytest.mark.parametrize("call", [lambda parser: parser.write("<a>"), SxmlParser.end, SxmlParser.reset])
def test_a_callback_or_handler_cannot_drive_the_parser(call):
    def reenter(*_):
        with pytest.raises(RuntimeError, match="in use"):
            call(parser)
        return {"type": "handled"}

    sink = ListSink()
    parser = SxmlParser(CONFIG, sink=sink, tag_handlers={"a": reenter})
    for register in parser.on_event, parser.on_delta, parser.on_error:
        register(reenter)
    write_all(parser, "x<a/></a>")
    assert sketch(sink.events) == ["x", "handled[]", "</a>"]


def test_a_second_writer_is_refused_and_harms_nothing():
    inside, refused, sink = threading.Event(), threading.Event(), ListSink()
    parser = SxmlParser(CONFIG, sink=sink)
    parser.on_delta(lambda _: (inside.set(), refused.wait(60)))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(write_all, parser, ["x"])
        inside.wait(60)
        with pytest.raises(RuntimeError, match="another thread"):
            parser.write("y")
        refused.set()
        first.result()
    assert sketch(sink.events) == ["x"]


def test_threads_share_a_config():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: listed(f"<a>{n}</a><t>中</t>" * 50), range(40)))
    assert results == [[f"a[{n}]", "t[中]"] * 50 for n in range(40)]


def test_every_kind_of_chunk():
    class Text(str):
        pass

    chunks = [Text("<a>é"), b"\xe4", bytearray(b"\xb8"), memoryview(b"\xad"), "", "\ud800\0", b"</a>"]
    assert listed(chunks) == ["a[é中\ud800\0]"]
    assert sketch(parse(Text("<a>x</a>"))) == sketch(parse(b"<a>x</a>")) == ["a[x]"]


@pytest.mark.parametrize("wrong", [None, 1, ["x"]])
def test_a_wrong_argument_does_not_cost_the_stream(wrong):
    sink = ListSink()
    parser = SxmlParser(CONFIG, sink=sink)
    parser.write("<a>x")
    for call in parser.write, CONFIG.parse:
        with pytest.raises(TypeError, match="str or bytes"):
            call(wrong)
    with pytest.raises(TypeError, match="finish_reason"):
        parser.end([wrong])
    write_all(parser, ["</a>"])
    assert sketch(sink.events) == ["a[x]"]


@pytest.mark.parametrize(
    "data", [b"ab\xffc", b"ab\xe4\xb8", b"ab\xe4<a/>", b"ab\xed\xa0\x80", b"ab\xf0\x9f\xa6c"]
)
def test_invalid_utf8(data):
    strict = CONFIG.replace(error_strategy="strict")
    for chunks in [data], [bytes([byte]) for byte in data]:
        assert listed(chunks) == sketch(CONFIG.parse(data)) == listed([data.decode(errors="replace")])
        with pytest.raises(ParseError, match="UTF-8") as raised:
            listed(chunks, strict)
        assert (raised.value.kind, raised.value.offset) == ("invalid_utf8", 2)


def test_a_str_after_half_a_character():
    assert listed([b"\xe4", "x"]) == ["\ufffdx"]


def test_keywords_beside_a_config_change_a_copy():
    parser = SxmlParser(CONFIG, ignore_case=True)
    assert (parser.config.ignore_case, CONFIG.ignore_case) == (True, False)
    assert parser.config.legal_tags == CONFIG.legal_tags


@pytest.mark.parametrize(
    "use", [lambda p: p.write("x"), SxmlParser.end, SxmlParser.reset, SxmlParser.try_pull]
)
def test_a_parser_that_was_not_initialised_raises(use):
    with pytest.raises((TypeError, AttributeError)):
        use(SxmlParser.__new__(SxmlParser))


def test_a_parser_cannot_be_initialised_again_or_copied():
    parser = SxmlParser(CONFIG)
    with pytest.raises(RuntimeError, match="already"):
        parser.__init__(CONFIG)
    for clone in pickle.dumps, copy.copy:
        with pytest.raises(TypeError, match="config and its events can"):
            clone(parser)


def test_a_parser_in_a_cycle_is_collected():
    parser = SxmlParser(CONFIG)
    parser.on_event(lambda event, parser=parser: None)
    parser.write("<t>x<a>")
    reference = weakref.ref(parser)
    del parser
    gc.collect()
    assert reference() is None


def test_repr():
    parser = SxmlParser(legal_tags=["a"])
    parser.write("xy")
    assert repr(parser) == "<SxmlParser at offset 2, SxmlConfig(legal_tags=(Tag('a'),))>"
    parser.end()
    assert repr(parser).startswith("<SxmlParser ended")


@pytest.mark.parametrize("data", [b"x<a>1\xff2\xfe</a>y", b"x<a>1\xe4\xb8</a>", b"x<a>1\xe4\xb8"])
def test_the_first_bad_bytes_are_reported_under_any_split(data):
    config = SxmlConfig(["a"])
    whole = config.parse(data)
    assert whole == config.parse(data.decode(errors="replace"))
    assert [error.offset for error in whole.errors if error.kind == "invalid_utf8"] == [5]
    for cut in range(len(data)):
        parser = SxmlParser(config, sink=(sink := ListSink()))
        write_all(parser, [data[:cut], data[cut:]])
        assert (sink.events, list(map(repr, parser.errors))) == (whole, list(map(repr, whole.errors)))
