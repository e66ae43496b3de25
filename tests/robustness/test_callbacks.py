"""User code that runs inside a parser: it may raise, look at the parser, or try to drive it."""

import gc
import weakref
from contextlib import suppress

import pytest

from sxml import JsonParser, ListSink, SxmlConfig, SxmlError, SxmlParser, parse, read_stream
from sxml.messages.tools import _model_schema
from tests.robustness.drivers import (
    CALL_TEXT,
    HOOKED,
    JSON_TEXT,
    PLAIN,
    TAG_TEXT,
    TAGS,
    feed,
    look,
    look_and_pull,
    pieces,
    result,
    validating_tool,
)

each_hook = pytest.mark.parametrize(("make", "text"), HOOKED.values(), ids=HOOKED)


class Stop(BaseException):
    pass


def ways_in(parser):
    ways = [lambda: parser.write("<a>{["), lambda: parser.write(b"\xe4"), parser.end]
    return [*ways, parser.reset] if hasattr(parser, "reset") else ways


@each_hook
def test_driving_a_parser_from_inside_is_refused_and_changes_nothing(make, text):
    refusals = []

    def hook():
        for way in ways_in(parser):
            with pytest.raises(RuntimeError, match=r"in use|busy") as caught:
                way()
            refusals.append(caught)
        look(parser)

    parser = make(hook)
    assert look(feed(parser, pieces(text))) == look(feed(make(lambda: None), [text]))
    assert refusals


@each_hook
def test_initialising_a_parser_again_from_inside_is_refused(make, text):
    def hook():
        with pytest.raises(RuntimeError):
            parser.__init__(*(["hermes"] if text is CALL_TEXT else []))

    parser = make(hook)
    assert look(feed(parser, pieces(text))) == look(feed(make(lambda: None), [text]))


@each_hook
@pytest.mark.parametrize("error_type", [KeyError, Stop, StopIteration, MemoryError])
def test_an_exception_at_any_call_reaches_the_caller_unchanged(make, text, error_type):
    calls = []
    feed(make(lambda: calls.append(None)), pieces(text))
    assert calls
    for fatal in range(len(calls)):
        error, countdown = error_type(), iter(range(fatal))

        def hook(error=error, countdown=countdown):
            if next(countdown, None) is None:
                raise error

        parser = make(hook)
        with pytest.raises(error_type) as caught:
            feed(parser, pieces(text))
        assert caught.value is error
        look(parser)
        with pytest.raises(RuntimeError):
            parser.write("more")


@pytest.mark.parametrize("name", ["on_event", "on_delta", "on_error", "handler"])
def test_patches_pulled_from_inside_add_up_to_the_same_events(name):
    make, text = HOOKED[name]
    events = []

    def pull():
        for patch in parser:
            patch.apply(events)
            patch.to_dict()

    parser = make(pull)
    feed(parser, pieces(text))
    pull()
    assert [event.to_tree() for event in events] == result(feed(make(lambda: None), [text]))[0]


def test_a_handler_may_parse_with_its_own_config():
    def handler(name, attrs, children):
        return {"inner": [event.type for event in config.parse(attrs.get("nested", ""))]}

    config = SxmlConfig(["a"], tag_handlers={"a": handler})
    for _ in range(3):
        assert [event["inner"] for event in config.parse("<a nested='x<a/>'/><a/>")] == [["text", "a"], []]


def test_a_validator_cannot_read_the_stream_that_runs_it():
    def hook():
        with pytest.raises(RuntimeError, match="two places"):
            next(stream)

    stream = read_stream(pieces(CALL_TEXT), "hermes", [validating_tool(hook)])
    assert len(stream.read().tool_calls) == 2


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_stream_ends_with_the_exception_of_its_validator(size):
    stream = read_stream(pieces(CALL_TEXT, size), "hermes", [validating_tool(lambda: 1 / 0)])
    with pytest.raises(ZeroDivisionError):
        stream.read()
    assert (stream.message.content, stream.message.tool_calls, stream.message.complete) == (
        "So 🦔",
        [],
        False,
    )


def test_a_validator_may_close_the_stream_that_runs_it():
    stream = read_stream(pieces(CALL_TEXT), "hermes", [validating_tool(lambda: stream.close())])
    message = stream.read()
    assert (len(message.tool_calls), message.complete) == (1, False)


def test_subscriptions_may_change_inside_a_callback():
    parser, seen = JsonParser(), []

    def subscribe():
        def once(value, path):
            seen.append(path)
            stop()
            stop()
            if len(seen) < 200:
                subscribe()

        stop = parser.on("$..*", once, mode=["complete", "realtime", "incremental"][len(seen) % 3])

    subscribe()
    assert look(feed(parser, JSON_TEXT)) == look(feed(JsonParser(), [JSON_TEXT]))
    assert len(seen) > 3


@pytest.mark.parametrize(("make", "text"), PLAIN.values(), ids=PLAIN)
def test_finalizers_that_the_collector_runs_in_the_middle_of_a_write(make, text):
    """Up to Python 3.11, any allocation can start a collection."""
    parser, running, runs = make(), True, []

    class Garbage:
        def __init__(self):
            self.cycle = self

        def __del__(self):
            if running:
                runs.append(None)
                Garbage()
                for step in steps:
                    with suppress(RuntimeError, SxmlError):
                        step()

    thresholds = gc.get_threshold()
    try:
        for steps in [lambda: look_and_pull(parser)], ways_in(parser):  # noqa: B007
            Garbage()
            gc.set_threshold(1)
            for chunk in pieces(text):
                with suppress(RuntimeError, SxmlError):
                    parser.write(chunk)
                    look_and_pull(parser)
            gc.set_threshold(*thresholds)
            gc.collect()
    finally:
        running = False
        gc.set_threshold(*thresholds)
    assert runs


def test_a_finalizer_that_reset_runs_cannot_write():
    refusals = []

    class Intruder:
        def __init__(self, parser):
            self.parser = parser

        def __del__(self):
            try:
                self.parser.write("[<a>")
            except RuntimeError:
                refusals.append(type(self.parser))

    json_parser = JsonParser()
    json_parser.write("[")
    json_parser.value.append(Intruder(json_parser))
    json_parser.reset()
    tag_parser = SxmlParser(tag_handlers={"a": lambda *parts: {"kept": Intruder(tag_parser)}})
    tag_parser.write("<a/>")
    tag_parser.reset()
    assert refusals == [JsonParser, SxmlParser]


class Owner:
    """A user's object that holds a parser, and that the parser's callbacks and results refer to."""

    def hook(self):
        return self

    def handler(self, name, attrs, children):
        return {"owner": self}

    def reraise(self, error):
        raise error


def is_collected(fill):
    owner = Owner()
    fill(owner)
    reference = weakref.ref(owner)
    del owner
    _model_schema.cache_clear()  # a bounded cache, which holds the tools' models
    gc.collect()
    return reference() is None


@each_hook
@pytest.mark.parametrize("share", [0, 0.65, 1])
def test_a_cycle_through_a_callback_is_collected(make, text, share):
    def fill(owner):
        owner.parser = make(owner.hook)
        owner.parser.write(text[: int(len(text) * share)])

    assert is_collected(fill)


def keep_events(owner):
    owner.kept = parse(TAG_TEXT, TAGS, tag_handlers={"path": owner.handler})


def keep_deltas(owner):
    owner.kept = list(SxmlConfig(TAGS, tag_handlers={"path": owner.handler}).stream(TAG_TEXT))


def keep_a_json_body(owner):
    owner.parser = SxmlParser(legal_tags=TAGS)
    owner.parser.write('<call><args>{"k": ["v')
    [*owner.parser][-1].update.find("args").value["k"].append(owner)


def keep_message_deltas(owner):
    owner.kept = list(read_stream([CALL_TEXT], "hermes"))
    owner.kept[-1].call.arguments["owner"] = owner


def raise_a_reported_error(owner):
    owner.parser = SxmlParser(legal_tags=TAGS, sink=ListSink())
    owner.parser.on_error(owner.reraise)
    with suppress(SxmlError):
        owner.parser.write(TAG_TEXT)


def raise_an_error_of_a_result(owner):
    owner.kept = parse(TAG_TEXT, TAGS)
    with suppress(SxmlError):
        owner.reraise(owner.kept.errors[0])


def fail_a_stream(owner):
    owner.stream = read_stream([CALL_TEXT], "hermes", max_size=10)
    with suppress(SxmlError):
        owner.stream.read()


@pytest.mark.parametrize(
    "fill",
    [
        keep_events,
        keep_deltas,
        keep_a_json_body,
        keep_message_deltas,
        raise_a_reported_error,
        raise_an_error_of_a_result,
        fail_a_stream,
    ],
)
def test_a_cycle_through_a_result_is_collected(fill):
    assert is_collected(fill)
