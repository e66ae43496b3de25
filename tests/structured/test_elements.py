import datetime
import enum
import pickle
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, create_model
from typing_extensions import TypeAliasType

import sxml
from sxml import IncompleteError, LimitError, SxmlParser, Tag

Nested = TypeAliasType("Nested", "int | list[Nested]")


def element(text, **options):
    return sxml.parse(text, **{"max_nesting_depth": 5} | options)[0]


class Ingredient(BaseModel):
    name: str
    grams: int | None = None


class Recipe(BaseModel):
    title: str
    serves: int = Field(2, gt=0)
    step: list[str]
    ingredients: list[Ingredient] = Field([], validation_alias=AliasChoices("ingredient", "ingredients"))


class Size(enum.IntEnum):
    SMALL = 1


class Cat(BaseModel):
    kind: Literal["cat"]
    toy: list[str]


class Dog(BaseModel):
    kind: Literal["dog"]
    toy: str


class Note(BaseModel):
    content: str
    lang: str = "en"


def test_attributes_and_children_and_a_list_of_one():
    recipe = element('<r serves="4"><title>Tea</title><step>Boil</step></r>').to_model(Recipe)
    assert recipe == Recipe(title="Tea", serves=4, step=["Boil"])


@pytest.mark.parametrize("depth", [1, 2, 5])
@pytest.mark.parametrize(
    ("markup", "count"),
    [
        ("<ingredient><name>tea</name><grams> 5\n</grams></ingredient>", 1),
        ('<ingredient name="tea" grams=5/><ingredient grams="5"><name>tea</name></ingredient>', 2),
        ("<ingredients>\n<ingredient><name>tea</name><grams>5</grams></ingredient>\n</ingredients>", 1),
        ('<ingredients><i name="tea" grams="5"/><i name="tea" grams="5"/></ingredients>', 2),
        ('<ingredients>[{"name": "tea", "grams": 5}]</ingredients>', 1),
        ("<ingredients>\n</ingredients>", 0),
    ],
)
def test_nested_models_however_they_are_written(markup, count, depth):
    event = element(f"<r><title>T</title><step>a</step>{markup}</r>", max_nesting_depth=depth)
    assert event.to_model(Recipe).ingredients == [Ingredient(name="tea", grams=5)] * count


@pytest.mark.parametrize(
    ("annotation", "markup", "expected"),
    [
        (str, "<x> a </x>", " a "),
        (str, '<x lang="en">a</x>', "a"),
        (str | None, "<x></x>", ""),
        (int | None, "<x/>", None),
        (int | float | None, "<x> </x>", None),
        (bool, "<x>\ntrue\n</x>", True),
        (datetime.date, "<x> 2020-01-02 </x>", datetime.date(2020, 1, 2)),
        (Literal[1, 2], "<x>2</x>", 2),
        (Size, "<x>1</x>", Size.SMALL),
        (list[int] | None, "<x>1</x>", [1]),
        (list[str], "<x>[1] see</x>", ["[1] see"]),
        (list[str], "<x><li>a</li><li>b</li></x>", ["a", "b"]),
        (list[list[int]], "<x><c>1</c><c>2</c></x><x><c>3</c></x>", [[1, 2], [3]]),
        (set[int], "<x>1</x><x>1</x>", {1}),
        (tuple[int, str], "<x>1</x><x>2</x>", (1, "2")),
        (dict[str, int], '<x a="1"><b>2</b></x>', {"a": 1, "b": 2}),
        (str | list[str], "<x>a</x><x>b</x>", ["a", "b"]),
        (Any, '<x a="1"><b>2</b><b>3</b>t</x>', {"a": "1", "b": ["2", "3"], "content": "t"}),
        (Note, "<x>hi</x>", Note(content="hi")),
        (list[Note], '<x lang="fr">hi</x>', [Note(content="hi", lang="fr")]),
        (Cat | Dog, '<x kind="cat"><toy>a</toy></x>', Cat(kind="cat", toy=["a"])),
        (
            list[Annotated[Cat | Dog, Field(discriminator="kind")]],
            '<x kind="dog"><toy>a</toy></x><x kind="cat"><toy>a</toy></x>',
            [Dog(kind="dog", toy="a"), Cat(kind="cat", toy=["a"])],
        ),
    ],
)
@pytest.mark.parametrize("strict", [False, True])
def test_the_type_decides_how_a_child_is_read(annotation, markup, expected, strict):
    model = create_model("M", x=(annotation, ...), __config__=ConfigDict(strict=strict, extra="forbid"))
    assert element(f"<m>\n{markup}\n</m>").to_model(model).x == expected


def test_markup_left_as_text_stays_in_a_string():
    model = create_model("M", snippet=(list[str], ...), steps=(list[str], ...))
    event = element("<m><snippet><b>x</b></snippet><steps><step>a</step></steps></m>", max_nesting_depth=1)
    assert event.to_model(model) == model(snippet=["<b>x</b>"], steps=["a"])


def test_names_that_the_flat_shape_moves_are_plain_fields():
    class Call(BaseModel):
        type: str
        name: str = "none"
        content: str
        own: str = Field(alias="#text")
        attribute: str = Field(alias="@content")
        done: bool

    call = element('<call type="t" content="a" done><content>c</content>own</call>').to_model(Call)
    assert list(call.model_dump().values()) == ["t", "none", "c", "own", "a", True]


def test_a_recursive_model_and_a_dataclass():
    class Node(BaseModel):
        id: int
        node: list["Node"] = []

    @dataclass
    class Point:
        x: int
        tag: list[str]

    tree = element("<node id=1><node id=2><node id=3 /></node></node>").to_model(Node)
    assert tree.node[0].node == [Node(id=3)]
    assert element("<p x=1><tag>a</tag></p>").to_model(Point) == Point(1, ["a"])
    for depth in (1, 1000):
        assert element("<node id=1>" * 65 + "</node>" * 65, max_nesting_depth=depth).to_model(Node)
        with pytest.raises(LimitError, match="64 levels"):
            element("<node id=1>" * 900 + "</node>" * 900, max_nesting_depth=depth).to_model(Node)


def test_recursive_unions_end():
    class Not(BaseModel):
        op: Literal["not"]
        of: Annotated["Not | Any_", Field(discriminator="op")] | None = None

    class Any_(BaseModel):
        op: Literal["any"]
        of: Annotated["Not | Any_", Field(discriminator="op")] | None = None

    Not.model_rebuild()
    assert element("<of op=not>" * 65 + "</of>" * 65).to_model(Not).of.of.op == "not"
    assert element("<x><i>1</i><i><i>2</i></i></x>").to_model(Nested) == [1, [2]]


def test_a_json_tag_is_validated_as_json():
    class Visit(BaseModel, strict=True, extra="forbid"):
        who: str
        day: datetime.date

    tags = [Tag("v", body="json")]
    event = element('<v id="7" who="Ada">{"day": "2020-01-02"}</v>', legal_tags=tags)
    assert event.to_model(Visit) == Visit(who="Ada", day=datetime.date(2020, 1, 2))
    with pytest.raises(IncompleteError):
        element('<v>{"who": "Ada", "day": "2020-01-02"</v>', legal_tags=tags).to_model(Visit)


@pytest.mark.parametrize(
    ("markup", "loc"),
    [
        ("<r><step>a</step></r>", ("title",)),
        ("<r/>", ("title",)),
        ("<r serves=0><title>T</title><step>a</step></r>", ("serves",)),
        ("<r><title>T</title><title>U</title><step>a</step></r>", ("title",)),
        ("<r><title>a <b>bold</b> one</title><step>a</step></r>", ("title",)),
    ],
)
def test_a_bad_element_names_its_field(markup, loc):
    with pytest.raises(ValidationError) as caught:
        element(markup).to_model(Recipe)
    assert caught.value.errors()[0]["loc"] == loc


def test_an_incomplete_element_is_never_a_model():
    text = "<r><title>T</title><step>a</step></r>"
    tags = [Tag("r", confirm_at="open", children=["title", "step"])]
    for cut in range(3, len(text)):
        with pytest.raises(IncompleteError, match="incomplete"):
            element(text[:cut], legal_tags=tags).to_model(Recipe)
    parser, events = SxmlParser(legal_tags=tags), []
    parser.write(text[:-4])
    while patch := parser.try_pull():
        patch.apply(events)
    with pytest.raises(IncompleteError):
        events[0].to_model(Recipe)
    with pytest.raises(IncompleteError):
        element("<r><title>T</title><step>a</r>", legal_tags=tags).to_model(Recipe)


@pytest.mark.parametrize("key", ["content", "text"])
@pytest.mark.parametrize(
    "markup",
    [
        "<w><path>a</path>I forgot</w>",
        "<w path=a>\n</w>",
        '<w>{"path": "a", "content": "b", "text": "b"}</w>',
    ],
)
def test_a_declared_child_is_never_filled_from_the_parents_own_text(key, markup):
    event = element(markup, legal_tags=[sxml.Tag("w", children=["path", sxml.Tag(key, body="raw")])])
    for copy in (event, pickle.loads(pickle.dumps(event))):
        with pytest.raises(ValidationError):
            copy.to_model(create_model("Write", path=(str, ...), **{key: (str, ...)}))
