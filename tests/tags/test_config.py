"""`SxmlConfig` and `Tag` as values, and what wrong ones say."""

import pickle
import subprocess
import sys

import pytest

from sxml import ListSink, SxmlConfig, SxmlParser, Tag, parse
from tests.tags.helpers import sketch
from tests.tags.soup import drop

FULL = SxmlConfig(
    [Tag("f", confirm_at="open", children=["p", {"name": "q", "confirm_at": "close"}]), "a"],
    tag_handlers={"a": drop},
    start_inside="f",
    ignore_case=True,
)


class Builder:
    def build(self, tag_name, attrs, children):
        return None


@pytest.mark.parametrize(
    ("make", "error", "advice"),
    [
        (lambda: SxmlConfig("think"), TypeError, "legal_tags=['think']"),
        (lambda: SxmlConfig("a, b"), TypeError, "legal_tags=['a', 'b']"),
        (lambda: SxmlConfig(Tag("a")), TypeError, "legal_tags=[Tag('a')]"),
        (lambda: SxmlConfig([1]), TypeError, "names, Tags or dicts"),
        (lambda: SxmlConfig([{"body": "raw"}]), TypeError, "needs a 'name'"),
        (lambda: SxmlConfig(["<think>"]), ValueError, "write it bare"),
        (lambda: SxmlConfig([""]), ValueError, "no tag name"),
        (lambda: SxmlConfig(["a", Tag("a", trim=True)]), ValueError, "twice"),
        (lambda: SxmlConfig(["a", "A"], ignore_case=True), ValueError, "both open with"),
        (lambda: SxmlConfig(legalTags=["a"]), TypeError, "did you mean 'legal_tags'"),
        (lambda: SxmlConfig([{"name": "a", "confirmAt": "open"}]), TypeError, "did you mean 'confirm_at'"),
        (lambda: SxmlConfig(["think"], tag_handlers={"thinks": drop}), ValueError, "add it to legal_tags"),
        (lambda: SxmlConfig(["a"], tag_handlers={"a": 1}), TypeError, "takes a function"),
        (lambda: SxmlConfig(["a"], tag_handlers={"a": Builder}), TypeError, "Builder()"),
        (lambda: SxmlConfig(["a"], tag_handlers=[drop]), TypeError, "{'think': fn}"),
        (lambda: SxmlConfig(tag_handlers={"想": drop}), ValueError, "list it in legal_tags"),
        (lambda: SxmlConfig(["think"], start_inside="Think"), ValueError, "did you mean 'think'"),
        (lambda: SxmlConfig(["a"], start_inside=True), TypeError, "name of a tag"),
        (lambda: SxmlConfig(error_strategy="loose"), ValueError, "'strict', 'lenient' or 'silent'"),
        (lambda: SxmlConfig(tag_char_pattern="["), ValueError, "regular expression"),
        (lambda: SxmlConfig(max_nesting_depth=-1), ValueError, "at least 0"),
        (lambda: SxmlConfig(max_buffer_size=0), ValueError, "at least 1"),
        (lambda: SxmlConfig(max_size=1e6), TypeError, "whole number"),
        (lambda: SxmlConfig(ignore_case="no"), ValueError, "False or True"),
        (lambda: Tag("a", confirm_at="start"), ValueError, "'close' or 'open'"),
        (lambda: Tag("a", body="xml"), ValueError, "'markup', 'raw' or 'json'"),
        (lambda: Tag("a", trim=1), ValueError, "False, True or 'newline'"),
        (lambda: Tag("a", open=""), ValueError, "literal marker"),
        (lambda: Tag("a", confirm_at="open", unclosed="text"), ValueError, "unclosed='mark'"),
        (lambda: Tag("a", body="raw", children=["b"]), ValueError, "leave out children or body"),
        (lambda: Tag("a", children="b"), TypeError, "children=['b']"),
        (lambda: Tag("a", children=[Tag("b", optional_open=True)]), ValueError, "top-level"),
        (lambda: SxmlParser(["a"]), TypeError, "legal_tags=['a']"),
        (lambda: SxmlParser({"legal_tags": ["a"]}), TypeError, "**"),
        (lambda: SxmlParser(legal_tags="a"), TypeError, "legal_tags=['a']"),
        (lambda: SxmlParser(maxNestingDepth=2), TypeError, "did you mean 'max_nesting_depth'"),
        (lambda: SxmlParser(sink=ListSink), TypeError, "sink=ListSink()"),
        (lambda: SxmlParser(sink=print), TypeError, "CallbackSink(on_event=fn)"),
        (lambda: parse("x", "a"), TypeError, "legal_tags=['a']"),
    ],
)
def test_a_wrong_configuration_says_what_to_write(make, error, advice):
    with pytest.raises(error) as raised:
        make()
    assert advice in str(raised.value)


def test_defaults():
    config, tag = SxmlConfig(), Tag("a")
    assert (config.max_nesting_depth, config.max_buffer_size, config.max_size) == (1, 1_048_576, 25_165_824)
    assert (config.legal_tags, config.error_strategy, config.start_inside) == (None, "lenient", None)
    assert (tag.confirm_at, tag.body, tag.unclosed, tag.children) == ("close", "markup", "mark", None)


def test_names_tags_and_dicts_are_the_same():
    configs = [SxmlConfig(["a"]), SxmlConfig([Tag("a")]), SxmlConfig(iter([{"name": "a"}]))]
    assert len(set(configs)) == 1
    assert configs[0] != SxmlConfig(["b"])


@pytest.mark.parametrize(("value", "option"), [(FULL, "ignore_case"), (Tag("a", trim=True), "trim")])
def test_they_are_immutable_and_replace_makes_another(value, option):
    with pytest.raises(AttributeError, match="replace"):
        setattr(value, option, False)
    with pytest.raises(AttributeError):
        delattr(value, option)
    assert (getattr(value.replace(**{option: False}), option), getattr(value, option)) == (False, True)


def test_a_config_keeps_its_own_copy_of_its_arguments():
    tags, handlers = ["a", "b"], {"a": drop}
    config = SxmlConfig(tags, tag_handlers=handlers)
    tags.clear()
    handlers.clear()
    assert sketch(config.parse("<a/><b/>")) == ["b[]"]
    with pytest.raises(TypeError):
        config.tag_handlers["b"] = drop


def test_a_config_pickles():
    again = pickle.loads(pickle.dumps(FULL))
    assert (again, hash(again)) == (FULL, hash(FULL))
    assert sketch(again.parse("<P>1</p></f><a/>")) == ["f[|p[1]]"]


def test_repr_is_the_call_that_makes_it():
    config = FULL.replace(tag_handlers=None)
    assert eval(repr(config)) == config
    assert repr(Tag("a", body="raw")) == "Tag('a', body='raw')"


def test_a_config_that_was_not_initialised_raises():
    blank = SxmlConfig.__new__(SxmlConfig)
    for use in lambda: blank.parse("x"), lambda: SxmlParser(blank), lambda: blank.stream([]):
        with pytest.raises(TypeError, match="not initialised"):
            use()


def test_parsing_loads_no_third_party_module():
    script = """
import sys
before = set(sys.modules)
import sxml
sxml.SxmlParser(legal_tags=[sxml.Tag("a", body="json")]).write("<a>1</a>")
names = {name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
print(*sorted(name for name in names if "cython" not in name))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["sxml"]
