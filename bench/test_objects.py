"""Validated objects as they stream, against Pydantic's partial validation of the text after each token."""

import json
from contextlib import suppress

import pytest
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from bench.corpus import tokens
from sxml import generate, stream_object


class Item(BaseModel):
    id: int
    name: str = Field(min_length=1)
    price: float = Field(ge=0)
    tags: list[str]


class Order(BaseModel):
    items: list[Item]


def order(count, name="Green tea, loose"):
    items = [
        {"id": n, "name": f"{name} {n}", "price": n * 1.25, "tags": ["new", "sale"]} for n in range(count)
    ]
    return tokens(json.dumps({"items": items}, ensure_ascii=False))


def sxml_reading(pieces):
    for partial in stream_object(pieces, Order):
        partial.value, partial.errors  # noqa: B018
    return partial.object


def sxml_generating(pieces):
    return generate(lambda messages: pieces, [], Order, on_partial=lambda partial: partial.value).object


def pydantic_partial(pieces, adapter=TypeAdapter(Order)):  # noqa: B008
    text = ""
    for piece in pieces:
        text += piece
        with suppress(ValidationError):
            result = adapter.validate_json(text, experimental_allow_partial="trailing-strings")
    return result


CONTENDERS = {
    "sxml stream_object": sxml_reading,
    "sxml generate": sxml_generating,
    "Pydantic, partial after each token": pydantic_partial,
}


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize(
    ("work", "pieces", "goal"),
    [
        ("Validated object, 500 items", order(500), 20),
        ("Validated object, 100 items in Chinese", order(100, "散装绿茶 🍵"), None),
        ("Validated object, 3 items", order(3), None),
    ],
    ids=["500", "100-chinese", "3"],
)
def test_partials(race, work, pieces, goal, contender):
    run = CONTENDERS[contender]
    rounds = 1 if goal and run is pydantic_partial else 5 if len(pieces) > 1000 else None
    result = race(
        work, contender, lambda: run(pieces), count=len(pieces), unit="token", goal=goal, rounds=rounds
    )
    assert result == Order.model_validate_json("".join(pieces))


def test_ten_times_as_long(race):
    pieces = order(5000)
    work = "Validated object, 5,000 items"
    result = race(
        work, "sxml stream_object", lambda: sxml_reading(pieces), count=len(pieces), unit="token", rounds=2
    )
    assert len(result.items) == 5000
