"""Fields are judged when they are finished, once, and as the whole model would judge them."""

import collections
import datetime
import decimal
import enum
import json
import random
import uuid
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import pytest
from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    Json,
    OnErrorOmit,
    RootModel,
    SecretStr,
    TypeAdapter,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)
from typing_extensions import TypedDict

from sxml import stream_object


def faults(errors):
    return [(error["loc"], error["type"]) for error in errors]


def early(text, model):
    """The faults just before the root closes."""
    return faults(list(stream_object([*text[:-1]], model))[-1].errors[:-1])


class Colour(enum.Enum):
    RED = "red"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(le=9)


class Dog(BaseModel, extra="forbid"):
    kind: Literal["dog"]
    lives: str


class Span(BaseModel):
    low: int
    high: int

    @model_validator(mode="after")
    def ordered(self):
        assert self.low <= self.high
        return self


class Twice(BaseModel):
    first: int
    again: int

    @field_validator("again")
    @classmethod
    def same(cls, value, info):
        assert value == info.data.get("first")
        return value


class Lenient(BaseModel):
    n: int

    @model_validator(mode="before")
    @classmethod
    def anything(cls, data):
        return {"n": 1}


class OwnInit(BaseModel):
    n: int

    def __init__(self, **data):
        super().__init__(n=1)


class Aliased(BaseModel, populate_by_name=True, extra="forbid"):
    a: int = Field(alias="A")
    b: int = Field(validation_alias=AliasChoices("b1", "b2"))
    c: int = Field(0, validation_alias=AliasPath("deep", 0))


class Swapped(BaseModel):
    a: int = Field(alias="b")
    b: str = Field(alias="a")


class Tree(BaseModel):
    n: int
    kids: list["Tree"] = Field([], max_length=2)


class Extras(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, int]
    name: str


class Row(TypedDict):
    day: datetime.date


@dataclass
class Point:
    x: int
    y: float = 0


class Pair(NamedTuple):
    a: int
    b: str


SAMPLES = [
    (Annotated[int, Field(ge=0, multiple_of=2)], 10),
    (Annotated[str, Field(min_length=2, pattern="^a")], "ab"),
    (float, 1),
    (bool | None, True),
    (datetime.datetime, "2020-01-02T03:04:05"),
    (decimal.Decimal, 1.5),
    (uuid.UUID, str(uuid.UUID(int=1))),
    (HttpUrl, "https://example.com"),
    (SecretStr, "s"),
    (bytes, "b"),
    (Colour, "red"),
    (Json[list[int]], "[1]"),
    (Any, {"a": [1]}),
    (Annotated[list[int], Field(min_length=2, max_length=3)], [1, 2]),
    (Annotated[set[int], Field(max_length=2)], [1, 1, 1]),
    (frozenset[Colour], ["red"]),
    (collections.deque[int], [1]),
    (collections.abc.Sequence[int], [1]),
    (collections.defaultdict[str, list[int]], {"a": [1]}),
    (collections.OrderedDict[int, int], {"1": 1}),
    (Annotated[collections.Counter[str], Field(min_length=1)], {"a": 1}),
    (tuple[int, datetime.date], [1, "2020-01-02"]),
    (tuple[int, ...], [1, 2]),
    (Pair, [1, "b"]),
    (Annotated[dict[int, Colour], Field(max_length=2)], {"1": "red"}),
    (Annotated[list[OnErrorOmit[int]], Field(max_length=1)], ["x", 1]),
    (Annotated[list[int], BeforeValidator(lambda value: [1])], ["x"]),
    (list[int] | list[str] | None, ["a"]),
    (Cat | Dog, {"lives": "x", "kind": "dog"}),
    (list[Annotated[Cat | Dog, Field(discriminator="kind")]], [{"kind": "cat", "lives": 1}] * 2),
    (Annotated[Cat | Dog, Field(discriminator="kind")] | None, {"lives": "x", "kind": "dog"}),
    (list[Span], [{"low": 1, "high": 2}]),
    (Twice, {"again": 1, "first": 1}),
    (Lenient, {"n": "x"}),
    (OwnInit, {"n": "x"}),
    (Aliased, {"a": 1, "b2": 2, "deep": [3]}),
    (Swapped, {"a": "x", "b": 1}),
    (Tree, {"n": 1, "kids": [{"n": 2, "kids": [{"n": 3}]}]}),
    (Extras, {"name": "n", "more": 1}),
    (Row, {"day": "2020-01-02"}),
    (Point, {"x": 1, "y": 2}),
    (RootModel[list[int]], [1]),
]
CONFIGS = [
    {},
    {"strict": True},
    {"extra": "forbid"},
    {"str_strip_whitespace": True, "coerce_numbers_to_str": True, "str_max_length": 40},
]
JUNK = [None, True, -1, 1.5, "", "x", "3", " ab", [], {}, [1, "x"], {"kind": "cat"}]


def damaged(value, rng):
    if rng.random() < 0.15:
        return rng.choice(JUNK)
    if isinstance(value, list):
        return [damaged(item, rng) for item in value * rng.choice([1, 1, 1, 3])]
    if isinstance(value, dict):
        entries = [(key, damaged(item, rng)) for key, item in value.items() if rng.random() < 0.9]
        entries += [("other", 1)] * (rng.random() < 0.15)
        return dict(rng.sample(entries, len(entries)))
    return value


@pytest.mark.parametrize("config", CONFIGS, ids=str)
@pytest.mark.parametrize(("annotation", "sample"), SAMPLES, ids=range(len(SAMPLES)))
def test_every_early_error_is_one_of_the_whole_model(annotation, sample, config):
    model = create_model("M", x=(annotation, ...), y=(annotation, ...), __config__=ConfigDict(**config))
    rng = random.Random(1)
    for round_ in range(40):
        text = json.dumps({"x": damaged(sample, rng) if round_ else sample, "y": sample})
        try:
            expected, errors = model.model_validate_json(text), []
        except ValidationError as error:
            expected, errors = None, faults(error.errors())
        *partials, last = stream_object([text[:-1], "}"], model)
        assert (last.object, faults(last.errors)) == (expected, errors), text
        found = faults(partials[-1].errors)
        assert bool(found) == bool(errors), text
        # Pydantic stops at a list's length, and has its own word for a dataclass's extra key.
        if not any(kind in ("too_long", "unexpected_keyword_argument") for _, kind in errors):
            assert set(found) <= set(errors), text


def test_a_field_is_judged_when_it_is_finished_and_not_before():
    class Form(BaseModel):
        name: str = Field(min_length=3)
        age: int = Field(ge=18)
        email: str

    stream = stream_object(['{"name": "A', "b", '", "age": 1', '7, "x": 1', "}"], Form)
    short, young = (("name",), "string_too_short"), (("age",), "greater_than_equal")
    steps = [faults(partial.errors) for partial in stream]
    assert steps[:4] == [[], [], [short], [short, young]]
    assert steps[-1] == [short, young, (("email",), "missing")]
    assert not any((("email",), "missing") in step for step in steps[:-1])


@pytest.mark.parametrize(
    ("model", "text", "expected"),
    [
        (Tree, '{"kids": [{"kids": [{"n": "x",,', [(("kids", 0, "kids", 0, "n"), "int_parsing")]),
        (Tree, '{"kids": [{"kids": []}]', [(("kids", 0, "n"), "missing")]),
        (Aliased, '{"a": "x",,', [(("a",), "int_parsing")]),
        (Aliased, '{"b2": "x", "b1": 1,,', []),
        (Aliased, '{"b1": 1, "b2": "x",,', []),
        (Aliased, '{"z": [1],,', [(("z",), "extra_forbidden")]),
        (Span, '{"low": "x", "low": 1,,', []),
        (Twice, '{"again": "x",,', [(("again",), "int_parsing")]),
        (list[Span], '[{"low": 2, "high": 1},,', [((0,), "assertion_error")]),
        (
            TypeAdapter(Annotated[Cat | Dog, Field(discriminator="kind")]),
            '{"kind": "cat", "lives": 10,,',
            [(("cat", "lives"), "less_than_equal")],
        ),
    ],
)
def test_errors_come_while_the_values_around_them_are_open(model, text, expected):
    assert early(text, model) == expected


def test_a_field_is_validated_once_on_the_way_however_deep_it_lies():
    seen = collections.Counter()

    class Node(BaseModel):
        n: Annotated[int, AfterValidator(lambda n: seen.update([n]) or n)]
        kids: list["Node"] = Field(max_length=50)

    node = {"n": -1, "kids": [{"n": n, "kids": []} for n in range(50)]}
    for depth in range(2, 20):
        node = {"n": -depth, "kids": [node]}
    for _ in stream_object(list(json.dumps(node)), Node):
        assert max(seen.values(), default=0) <= 1
    assert set(seen.values()) == {1}


def test_rules_at_every_level_do_not_multiply():
    runs = []

    class Node(BaseModel):
        kid: "Node | None"

        @model_validator(mode="after")
        def count(self):
            runs.append(1)
            return self

    assert list(stream_object(['{"kid":'] * 50 + ["null"] + ["}"] * 50, Node))[-1].object
    assert len(runs) == 50


def test_early_errors_are_capped_and_the_last_are_not():
    *partials, last = stream_object(["[", *['"x",'] * 1500, "1]"], list[int])
    assert (len(partials[-1].errors), len(last.errors)) == (1000, 1500)


def test_a_bug_in_a_validator_reaches_the_caller():
    model = create_model("M", x=(Annotated[int, AfterValidator(lambda n: n / 0)], ...))
    with pytest.raises(ZeroDivisionError):
        list(stream_object(['{"x": 1,'], model))
