import datetime
import enum
import json
import subprocess
import sys
from typing import Annotated, Any, Generic, Literal, TypeVar

import openai
import pytest
from anthropic import transform_schema
from openai.lib._parsing import type_to_response_format_param
from pydantic import BaseModel, Field, create_model

from sxml import response_format, tool_definition
from tests.support import ROOT

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"


class Address(BaseModel):
    city: str = Field(min_length=1)
    default: int | None = None


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


class Person(BaseModel):
    """Somebody."""

    name: str = Field(alias="fullName")
    age: int = Field(3, ge=0)
    born: datetime.date | None = None
    home: Address = Field(description="Where they live")
    others: list[Address] = Field(min_length=2)
    colour: Colour = Colour.RED


class Pets(BaseModel):
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]]
    either: Cat | int


class Tree(BaseModel):
    children: list["Tree"]


class Page(BaseModel, Generic[T]):
    items: list[T]


@pytest.mark.parametrize("model", [Address, Person, Pets, Tree])
def test_strict_schemas_are_those_of_the_openai_sdk(model):
    assert response_format(model) == type_to_response_format_param(model)
    assert tool_definition(model) == openai.pydantic_function_tool(model)


def test_a_described_reference_to_itself_ends():
    class Chain(BaseModel):
        links: list[Annotated["Chain", Field(description="The next")]]

    items = response_format(Chain)["json_schema"]["schema"]["properties"]["links"]["items"]
    assert items == {"description": "The next", "anyOf": [{"$ref": "#/$defs/Chain"}]}


@pytest.mark.parametrize("annotation", [dict[str, int], Any, tuple[int, str], list[dict]])
def test_what_strict_mode_cannot_express_is_not_sent_as_strict(annotation):
    model = create_model("M", odd=(annotation, ...))
    plain = {"name": "M", "schema": model.model_json_schema(), "strict": False}
    assert response_format(model)["json_schema"] == plain
    with pytest.raises(ValueError, match=r"\$\.odd"):
        tool_definition(model, strict=True)


def test_each_providers_form():
    plain, strict = Person.model_json_schema(), response_format(Person)["json_schema"]
    about = {"name": "Person", "description": "Somebody."}
    assert response_format(Person, "responses") == {"type": "json_schema", **strict}
    assert response_format(Person, "ollama") == response_format(Person, "gemini") == plain
    flat = {"type": "function", **about, "parameters": strict["schema"], "strict": True}
    assert tool_definition(Person, provider="responses") == flat
    assert tool_definition(Person, provider="anthropic") == {**about, "input_schema": plain}
    assert tool_definition(Person, provider="gemini") == {**about, "parametersJsonSchema": plain}
    assert tool_definition(Person, provider="ollama")["function"].keys() == {*about, "parameters"}


@pytest.mark.parametrize("model", [Person, Pets])
def test_anthropic_gets_the_keywords_that_its_sdk_would_send(model):
    def bare(schema):
        def without_prose(node):
            literal = "enum" in node or "const" in node
            return {k: v for k, v in node.items() if k != "description" and not (literal and k == "type")}

        return json.loads(json.dumps(schema), object_hook=without_prose)

    schema = response_format(model, "anthropic")["schema"]
    assert bare(schema) == bare(transform_schema(model))
    assert tool_definition(model, "anthropic", strict=True)["input_schema"] == schema
    assert model is Pets or "minimum: 0" in schema["properties"]["age"]["description"]


@pytest.mark.parametrize(
    ("pattern", "takers"),
    [
        (r"^\d{3}-[a-z]+(x|y)?$", {"openai", "anthropic"}),
        (r"\(?=[(?!\b]\\1", {"openai", "anthropic"}),
        (r"\bword", {"openai"}),
        (r"^.{1,5000}$", {"openai"}),
        (r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$", set()),  # a Decimal, in some versions of Pydantic
        (r"(?<=a)b", set()),
        (r"(a)\1", set()),
    ],
)
def test_a_pattern_that_a_provider_refuses_moves_to_the_description(pattern, takers):
    model = create_model("M", x=(str, Field(json_schema_extra={"pattern": pattern})))
    schemas = {
        "openai": response_format(model, strict=True)["json_schema"]["schema"],
        "anthropic": response_format(model, "anthropic")["schema"],
    }
    for provider, schema in schemas.items():
        node = schema["properties"]["x"]
        assert ("pattern" in node, pattern in node.get("description", "")) == (
            provider in takers,
            provider not in takers,
        )


@pytest.mark.parametrize("model", [Tree, Page[Tree]])
def test_anthropic_cannot_enforce_a_recursive_model(model):
    with pytest.raises(ValueError, match="recursive"):
        response_format(model, "anthropic")
    with pytest.raises(ValueError, match="recursive"):
        tool_definition(model, "anthropic", strict=True)
    assert "Tree" in tool_definition(model, "anthropic")["input_schema"]["$defs"]


def test_the_ollama_sdk_keeps_every_arguments_type():
    ollama = pytest.importorskip("ollama")

    class Odd(Person, Pets):
        tree: Tree | None
        shade: Colour | None
        kind: Literal["odd"]

    tool = ollama.Tool.model_validate(tool_definition(Odd, "ollama")).model_dump(exclude_none=True)
    arguments = tool["function"]["parameters"]["properties"]
    assert {name: argument["type"] for name, argument in arguments.items()} == {
        **dict.fromkeys(["fullName", "colour", "kind"], "string"),
        **dict.fromkeys(["others", "pets"], "array"),
        **{name: ["string", "null"] for name in ("born", "shade")},
        "age": "integer",
        "home": "object",
        "either": ["object", "integer"],
        "tree": ["object", "null"],
    }
    assert [arguments[name]["enum"] for name in ("colour", "shade", "kind")] == [
        ["red"],
        ["red", None],
        ["odd"],
    ]
    assert arguments["others"]["items"]["properties"]["city"]["type"] == "string"
    assert arguments["home"]["description"].startswith("Where they live")
    assert '"city"' in arguments["home"]["description"]


def test_names_are_legal_and_results_are_the_callers_own():
    assert tool_definition(Page[Cat])["function"]["name"] == "Page_Cat"
    assert response_format(Cat, name="pet")["json_schema"]["name"] == "pet"
    response_format(Cat, "ollama")["properties"].clear()
    assert response_format(Cat, "ollama")["properties"]


def test_misuse_is_named():
    with pytest.raises(ValueError, match="anthropic"):
        tool_definition(Cat, provider="claude")
    with pytest.raises(TypeError, match="field of a model"):
        tool_definition(list[Cat])
    with pytest.raises(TypeError, match="model class"):
        response_format(Cat(kind="cat"))


def test_without_pydantic_the_import_works_and_use_names_the_install_command():
    script = """
import sys
sys.modules.update(pydantic=None, pydantic_core=None)
import sxml
from sxml.structured import *
for use in (
    lambda: stream_object("{}", dict),
    lambda: generate(str, [], dict),
    lambda: response_format(dict),
    lambda: sxml.parse("<a/>")[0].to_model(dict),
):
    try:
        use()
    except ImportError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert done.stdout.count('pip install ".[pydantic]"') == 4
