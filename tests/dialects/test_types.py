"""A tag-written argument gets its type from the tool's schema."""

import json

import pydantic
import pytest

from tests.dialects.promises import checked
from tests.dialects.render import STYLES

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def typed(text, parameters):
    tools = [{"name": "f", "parameters": parameters}]
    [call] = checked("glm", STYLES["glm"].calls([("f", {"x": text})]), tools=tools).tool_calls
    return json.dumps(call.arguments["x"])


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        (STRING, "0047", "0047"),
        (STRING, "null", "null"),
        (STRING, ' {"a": 1}\n', ' {"a": 1}\n'),
        (INTEGER, " 0047\n", 47),
        (INTEGER, "many", "many"),
        ({"type": "number"}, "+.5", 0.5),
        ({"type": "number"}, "NaN", "NaN"),
        ({"type": "boolean"}, "True", True),
        ({"type": "array"}, "['a', None]", ["a", None]),
        ({"type": "dict"}, '{"a": 1}', {"a": 1}),
        ({"type": ["string", "null"]}, "None", None),
        ({"type": ["string", "null"]}, "nullable", "nullable"),
        ({"type": "string", "nullable": True}, "null", None),
        ({"anyOf": [STRING, INTEGER]}, "12", 12),
        ({"anyOf": [STRING, INTEGER]}, "012", "012"),
        ({"oneOf": [STRING, {"type": "array"}]}, "[see below]", "[see below]"),
        ({"enum": [1, 2]}, "2", 2),
        ({"enum": ["1", "2"]}, "2", "2"),
        ({"$ref": "#/$defs/count"}, "2", 2),
        ({}, "2", "2"),
    ],
)
def test_types(schema, text, value):
    assert typed(text, {"properties": {"x": schema}, "$defs": {"count": INTEGER}}) == json.dumps(value)


@pytest.mark.parametrize(
    "parameters", [{"additionalProperties": INTEGER}, {"allOf": [{"properties": {"x": INTEGER}}]}]
)
def test_other_places_for_a_parameter(parameters):
    assert typed("2", parameters) == "2"


def deep_schema():
    schema = STRING
    for _ in range(5000):
        schema = {"anyOf": [schema]}
    return schema


@pytest.mark.parametrize(
    "schema",
    [True, None, 3, [], {"anyOf": 3}, {"enum": 3}, {"type": {}}, {"$ref": 3}, {"$ref": "#/properties/x"}],
)
def test_an_odd_schema_leaves_a_string(schema):
    assert typed("2", {"properties": {"x": schema}}) == typed("2", {"properties": schema}) == '"2"'


def test_a_very_deep_schema():
    assert typed("2", {"properties": {"x": deep_schema()}}) == '"2"'


def test_without_tools_every_argument_is_a_string_unless_the_markup_states_its_type():
    calls = [("f", {"x": 2})]
    assert checked("glm", STYLES["glm"].calls(calls)).tool_calls[0].arguments == {"x": "2"}
    assert checked("dsml", STYLES["dsml"].calls(calls)).tool_calls[0].arguments == {"x": 2}


def test_a_pydantic_model_types_validates_and_runs_once():
    seen = []

    class Order(pydantic.BaseModel):
        code: str
        count: int = pydantic.Field(1, gt=0)

        @pydantic.field_validator("code")
        @classmethod
        def note(cls, code):
            seen.append(code)
            return code

    calls = [("Order", {"code": "0047"}), ("Order", {"code": "1", "count": 0})]
    message = checked("qwen-xml", "<think>so " + STYLES["qwen-xml"].calls(calls), tools=[Order])
    assert seen == ["0047", "1"] * 2  # `checked` reads twice
    assert [call.object for call in message.tool_calls] == [Order(code="0047")]
    assert [call.kind for call in message.invalid_calls] == ["validation"]
