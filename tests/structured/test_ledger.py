"""The user's validators run once for each value, and the result is still Pydantic's own."""

import collections
import json
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, field_validator, model_validator

from sxml import stream_object


def last(value, model):
    return list(stream_object(list(json.dumps(value)), model))[-1]


def test_each_kind_of_validator_runs_once():
    runs = collections.Counter()

    def counted(name):
        return lambda value: runs.update([name]) or value

    class Item(BaseModel):
        n: Annotated[int, BeforeValidator(counted("before")), AfterValidator(counted("after"))]
        tags: Annotated[list[str], AfterValidator(counted("list"))]

        @field_validator("tags")
        @classmethod
        def with_info(cls, tags, info):
            runs["info"] += 1
            return [*tags, str(info.data["n"])]

        @model_validator(mode="after")
        def whole(self):
            runs["model"] += 1
            return self

    items = last([{"n": n % 2, "tags": ["a"]} for n in range(9)], list[Item]).object
    assert runs == dict.fromkeys(["before", "after", "list", "info", "model"], 9)
    assert [item.tags for item in items] == [["a", str(n % 2)] for n in range(9)]
    assert len({id(item.tags) for item in items}) == 9


def test_a_validator_that_remembers_sees_each_value_once():
    seen = set()

    def unique(name):
        assert name not in seen, "taken"
        seen.add(name)
        return name

    errors = last(["a", "b", "a"], list[Annotated[str, AfterValidator(unique)]]).errors
    assert [(error["loc"], error["type"]) for error in errors] == [((2,), "assertion_error")]


def test_a_result_that_a_later_validator_changes_is_not_changed_twice():
    class Item(BaseModel):
        words: Annotated[str, AfterValidator(lambda text: text.split())]

        @model_validator(mode="after")
        def extend(self):
            self.words.append("end")
            return self

    assert [item.words for item in last([{"words": "a b"}] * 2, list[Item]).object] == [["a", "b", "end"]] * 2
