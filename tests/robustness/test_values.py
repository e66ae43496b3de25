"""Wrong types, odd strings, copies, and readers that change what they were given."""

import copy
import json
import pickle
import random
from contextlib import suppress

import pytest

import sxml
from sxml.batch import parse_many
from tests.robustness.drivers import CALL_TEXT, JSON_TEXT, PLAIN, TAG_TEXT, TAGS, feed, pieces, result

each_parser = pytest.mark.parametrize(("make", "text"), PLAIN.values(), ids=PLAIN)
WHOLE = {
    "parse": (lambda text: [event.to_tree() for event in sxml.parse(text, TAGS)], TAG_TEXT),
    "stream": (lambda text: list(sxml.SxmlConfig(TAGS).stream([text])), TAG_TEXT),
    "parse_many": (lambda text: parse_many([text], sxml.SxmlConfig(TAGS)), TAG_TEXT),
    "parse_json": (sxml.parse_json, JSON_TEXT),
    "parse_message": (lambda text: sxml.parse_message(text, "hermes").content, CALL_TEXT),
    "read_stream": (lambda text: sxml.read_stream([text], "hermes").read().content, CALL_TEXT),
}
each_function = pytest.mark.parametrize(("read", "text"), WHOLE.values(), ids=WHOLE)


class Liar(str):
    """Compiled code that trusted any of these would read out of bounds."""

    def __len__(self):
        return 2**60

    def __getitem__(self, index):
        return b"?"

    def __iter__(self):
        return iter([None])

    def __add__(self, other):
        return 0

    __radd__ = __add__

    def __str__(self):
        return self


@each_parser
@pytest.mark.parametrize("wrong", [None, 5, ["a"], object()], ids=lambda value: type(value).__name__)
def test_a_chunk_of_the_wrong_type_is_refused_and_costs_nothing(make, text, wrong):
    parser = make()
    parser.write(text[:30])
    with pytest.raises(TypeError, match="str or bytes"):
        parser.write(wrong)
    assert result(feed(parser, [text[30:]])) == result(feed(make(), [text]))


@each_parser
def test_a_str_subclass_is_read_as_its_characters(make, text):
    assert result(feed(make(), map(Liar, pieces(text)))) == result(feed(make(), [text]))


@each_function
def test_a_str_subclass_as_a_whole_text(read, text):
    assert read(Liar(text)) == read(text)


@pytest.mark.parametrize(
    "use",
    [
        lambda: sxml.parse("<a>x</a>", [Liar("a")], start_inside=Liar("a")),
        lambda: sxml.parse("[x]", [sxml.Tag("a", open=Liar("["), close=Liar("]"))]),
        lambda: sxml.parse("<a>x</a>", finish_reason=Liar("stop"), tag_char_pattern=Liar("[a-z]")),
        lambda: sxml.JsonParser().on(Liar("$.a"), print),
        lambda: sxml.parse_message(CALL_TEXT, Liar("hermes"), prompt=Liar("<think>")),
        lambda: sxml.parse_message("[x]", sxml.Dialect("d", reasoning=[(Liar("["), Liar("]"))])),
        lambda: sxml.read_stream([{"choices": [{"delta": {"content": Liar("x")}}]}]).read(),
    ],
)
def test_a_str_subclass_as_an_option_works_or_is_refused(use):
    with suppress(TypeError, ValueError):
        assert use() is not None


@each_parser
def test_buffers_of_any_shape(make, text):
    data = text.encode()
    doubled = memoryview(bytes(byte for byte in data for _ in range(2)))
    expected = result(feed(make(), [text]))
    assert result(feed(make(), [doubled[::2]])) == expected
    parser, reused = make(), bytearray()
    for chunk in pieces(data):
        reused[:] = chunk
        parser.write(reused)
        reused.clear()
    assert result(feed(parser, [])) == expected


@each_parser
@pytest.mark.parametrize("odd", [*"\ud83e\0\udd94\uffff", "\udd94\ud83e"], ids=ascii)
def test_lone_surrogates_and_nul_pass_through(make, text, odd):
    text = text.replace("🦔", odd).replace("上", odd)
    whole = result(feed(make(), [text]))
    assert result(feed(make(), text)) == whole
    assert repr(odd)[1:-1] in repr(whole).replace("\\\\", "\\")


@each_function
def test_a_lone_surrogate_anywhere_gives_a_result_or_an_error_of_ours(read, text):
    for at in range(len(text)):
        with suppress(sxml.SxmlError):
            assert read(f"{text[:at]}\ud83e{text[at:]}") is not None


def results():
    config = sxml.SxmlConfig(TAGS)
    parser, patches = sxml.SxmlParser(config), []
    for chunk in pieces(TAG_TEXT):
        parser.write(chunk)
        patches += [patch for patch in parser if not patch.errors]  # exceptions are equal only to themselves
    deltas = sxml.MessageParser("hermes").write(CALL_TEXT)
    message = sxml.parse_message(CALL_TEXT, "hermes")
    return [config, config.parse(TAG_TEXT), *config.stream(TAG_TEXT), *patches, *deltas, message]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_results_and_configs_can_be_copied(duplicate):
    for value in results():
        assert duplicate(value) == value


@each_parser
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_parsers_cannot_be_copied(make, text, duplicate):
    parser = make()
    parser.write(text[:30])
    with pytest.raises(TypeError):
        duplicate(parser)


def test_a_damaged_pickle_of_an_event_raises_or_gives_an_event():
    rebuild, (rows,) = sxml.parse(TAG_TEXT, TAGS).find("call").__reduce__()
    for number, row in enumerate(rows):
        for field in range(len(row)):
            for odd in None, -1, 2, 2**60, "x", (), (-5, 2**60, 0, 0), ({1: 2}, 3, {4: 5}):
                damaged = [*rows[:number], (*row[:field], odd, *row[field + 1 :]), *rows[number + 1 :]]
                with suppress(TypeError, ValueError, IndexError, OverflowError):
                    event = rebuild(damaged)
                    assert event.to_tree()
                    assert event == pickle.loads(pickle.dumps(event))


def vandalise(value, rng):
    containers = [value] if isinstance(value, dict | list) else []
    for container in containers:
        items = container.values() if isinstance(container, dict) else container
        containers += [item for item in items if isinstance(item, dict | list)]
    if not containers:
        return
    container, odd = rng.choice(containers), rng.choice([None, 1, "s", Liar("s"), [], {}, ()])
    keys = list(container) if isinstance(container, dict) else range(len(container))
    if not keys or rng.random() < 0.3:
        container.clear()
    elif rng.random() < 0.5:
        container[keys[-1]] = odd
    else:
        del container[rng.choice(keys)]


@pytest.mark.parametrize("seed", range(40))
def test_changing_a_live_json_value_does_not_stop_the_parser(seed):
    rng, parser = random.Random(seed), sxml.JsonParser(partial_numbers=seed % 2)
    mode = ["complete", "realtime", "incremental"][seed % 3]
    parser.on("$..*", lambda value, path: rng.random() < 0.2 and vandalise(parser.value, rng), mode=mode)
    for chunk in pieces(JSON_TEXT, 1 + seed % 4):
        parser.write(chunk)
        if rng.random() < 0.3:
            vandalise(parser.value, rng)
        parser.snapshot()
        parser.is_finished(("rows", 0, "text"))
    parser.end()
    assert parser.complete


@pytest.mark.parametrize("seed", range(20))
def test_changing_live_arguments_does_not_change_the_call(seed):
    rng, parser = random.Random(seed), sxml.MessageParser("hermes")
    for chunk in pieces(f'<tool_call>{{"name": "f", "arguments": {JSON_TEXT}}}</tool_call>'):
        parser.write(chunk)
        for call in parser.message.partial_calls:
            vandalise(call.arguments, rng)
    parser.end("stop")
    assert parser.message.tool_calls[0].arguments == json.loads(JSON_TEXT)


@pytest.mark.parametrize("seed", range(20))
def test_changing_a_live_tag_body_does_not_change_its_content(seed):
    rng, events = random.Random(seed), []
    parser = sxml.SxmlParser(legal_tags=[sxml.Tag("j", confirm_at="open", body="json")])
    for chunk in pieces(f"<j>{JSON_TEXT}</j>"):
        parser.write(chunk)
        for patch in parser:
            patch.apply(events)
        vandalise(events[-1].value, rng)
    assert (events[0].content, events[0].complete) == (JSON_TEXT, True)


def test_changing_what_a_handler_is_given_changes_no_event():
    def handler(name, attrs, children):
        attrs.clear()
        children[:] = [None] * 5
        return {}

    event = sxml.parse(TAG_TEXT, TAGS, tag_handlers={"call": handler}).find("call")
    assert event.to_tree() == sxml.parse(TAG_TEXT, TAGS).find("call").to_tree()


def test_a_patch_that_updates_refuses_an_empty_list():
    for update in sxml.parse("text")[0], None:
        with pytest.raises(IndexError):
            sxml.Patch(update).apply([])


def test_a_result_that_holds_other_things_refuses_to_search():
    events = sxml.parse(TAG_TEXT, TAGS)
    for odd in None, "text":
        events[0] = odd
        with pytest.raises(TypeError):
            events.find("a")
