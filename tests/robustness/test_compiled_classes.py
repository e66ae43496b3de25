"""Every compiled class and function, found by introspection, raises on misuse. A crash ends the test run."""

import copy
import gc
import itertools
import pickle
import pkgutil
from contextlib import suppress
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES

import pytest

import sxml
from tests.messages.wire import BODIES
from tests.robustness.drivers import CALL_TEXT, JSON_TEXT, PLAIN, TAG_TEXT, TAGS
from tests.support import ROOT

PROTOCOLS = [repr, str, bool, len, hash, dir, copy.copy, copy.deepcopy, pickle.dumps, gc.get_referents, next]
PROTOCOLS += [lambda it: it == it, lambda it: it["type"], lambda it: list(itertools.islice(it, 50))]
SPECIAL_METHODS = {"__init__", "__setstate__", "__call__", "__eq__", "__contains__"}


def compiled_modules():
    names = [module.name for module in pkgutil.walk_packages(sxml.__path__, "sxml.")]
    return [import_module(name) for name in names if (ROOT / f"{name.replace('.', '/')}.pyx").exists()]


MODULES = compiled_modules()


def compiled_classes():
    """With the package's subclasses of them. Going down from `object` finds unexported ones too."""
    found, waiting, homes = {}, [object], {module.__name__ for module in MODULES}
    for cls in waiting:
        waiting += type.__subclasses__(cls)
        name = f"{cls.__module__}.{cls.__name__}"
        if name.startswith("sxml.") and any(base.__module__ in homes for base in cls.__mro__):
            found[name] = cls
    return {name: found[name] for name in sorted(found) if not issubclass(found[name], int)}


CLASSES = compiled_classes()


class Text(str):
    def __len__(self):
        return 2**60


def odd_values():
    return [
        None,
        -1,
        2**60,
        "",
        "<a>\ud83e{[",
        Text("a"),
        b"\xff{",
        [],
        [None],
        {"a": None},
        (None,),
        object(),
    ]


def blank(cls):
    try:
        return cls.__new__(cls)
    except TypeError:  # it cannot exist without its arguments
        return None


def call_oddly(function, extra=()):
    values = [*odd_values(), *extra]
    calls = [(), *itertools.product(values, repeat=1), *itertools.product(values, repeat=2)]
    calls += [(value,) * count for value in values for count in range(3, 9)]
    for arguments in calls:
        with suppress(Exception):
            use(function(*arguments), PROTOCOLS[:1])


def use(value, protocols=PROTOCOLS):
    for protocol in protocols:
        with suppress(Exception):
            protocol(value)


def misuse(make, names):
    """Each attribute on an object of its own, and then all of them on one."""
    shared = make()
    for name in names:
        for value in make(), shared:
            with suppress(Exception):
                if callable(member := getattr(value, name)):
                    call_oddly(member, [value])
                use(member)
            use(value)
    for name, odd in itertools.product(names, odd_values()):
        with suppress(Exception):
            setattr(shared, name, odd)
            use(shared)
        with suppress(Exception):
            delattr(shared, name)
            use(shared)


def members(cls, private):
    return [
        name
        for name in dir(cls)
        if name in SPECIAL_METHODS or not name.startswith("__" if private else "_")
        if name not in ("pull", "aread", "aclose")  # a coroutine does nothing until it is awaited
    ]


def test_introspection_finds_them():
    assert len(MODULES) == len(list((ROOT / "sxml").rglob("*.pyx")))
    assert all(module.__file__.endswith(tuple(EXTENSION_SUFFIXES)) for module in MODULES)
    assert {
        "sxml.events._events.Event",
        "sxml.json._parser.JsonParser",
        "sxml.base._text.Rope",
    } <= CLASSES.keys()


@pytest.mark.parametrize("name", CLASSES)
def test_an_object_that_was_never_initialised(name):
    cls = CLASSES[name]
    call_oddly(cls)
    misuse(lambda: blank(cls), members(cls, private=True))
    with suppress(TypeError):  # final
        subclass = type("Subclass", (cls,), {"__init__": lambda self: None})
        misuse(lambda: blank(subclass), members(cls, private=True))


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_functions(module):
    blanks = [blank(cls) for name, cls in CLASSES.items() if name.startswith(module.__name__)]
    for function in list(vars(module).values()):
        if callable(function) and getattr(function, "__module__", None) == module.__name__:
            call_oddly(function, blanks)


def half_fed(kind):
    make, text = PLAIN[kind]
    parser = make()
    parser.write(text[: text.index("🦔") + 1] if kind != "message" else text[: text.index('"p"') + 2])
    return parser


def half_read_stream():
    stream = sxml.read_stream([BODIES["chat"]])
    next(stream)
    return stream


LIVE = {
    **{kind: lambda kind=kind: half_fed(kind) for kind in PLAIN},
    "config": lambda: sxml.SxmlConfig(TAGS),
    "result": lambda: sxml.parse(TAG_TEXT, TAGS),
    "event": lambda: sxml.parse(TAG_TEXT, TAGS).find("call"),
    "snapshot": lambda: [*half_fed("tags")][-1].update,
    "patch": lambda: [*half_fed("tags")][-1],
    "delta": lambda: list(sxml.SxmlConfig(TAGS).stream(TAG_TEXT))[1],
    "delta stream": lambda: sxml.SxmlConfig(TAGS).stream(TAG_TEXT),
    "json path": lambda: sxml.JsonPath("$..rows[0]"),
    "stream": half_read_stream,
    "partial call": lambda: half_fed("message").message.partial_calls[0],
    "message delta": lambda: sxml.MessageParser("hermes").write(CALL_TEXT)[-1],
}


@pytest.mark.parametrize("name", LIVE)
def test_an_object_in_use(name):
    sample = LIVE[name]()
    assert sample is not None
    misuse(LIVE[name], members(type(sample), private=False))


def test_the_parsers_still_work_after_all_that():
    assert sxml.parse(TAG_TEXT, TAGS).find("args").value == {"k": ["v🦔", 1]}
    assert sxml.parse_json(JSON_TEXT)["rows"][1] == [2.5, None, True]
    assert len(sxml.parse_message(CALL_TEXT, "hermes").tool_calls) == 2
