"""Each test fails if Pydantic moves a private name that validation/ relies on."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, PrivateAttr, TypeAdapter

from sxml import stream_object
from sxml.structured.validation.ledger import _fingerprint


def test_an_adapters_config_reaches_early_errors():  # TypeAdapter._config
    adapter = TypeAdapter(list[str], config=ConfigDict(str_max_length=1))
    assert next(stream_object(['["ab", ', '"c"]'], adapter)).errors[0]["type"] == "string_too_long"


def test_a_nested_model_uses_the_ledger():  # SchemaValidator(_use_prebuilt=False)
    runs = []

    class Item(BaseModel):
        n: Annotated[int, AfterValidator(lambda n: runs.append(n) or n)]

    assert list(stream_object(['[{"n": 1}', "]"], list[Item]))[-1].object
    assert runs == [1]


def test_a_fingerprint_sees_all_of_a_models_state():  # __pydantic_extra__, _private__ and _fields_set__
    class Item(BaseModel, extra="allow"):
        n: int = 0
        _seen: bool = PrivateAttr(False)

    changed = Item()
    changed._seen = True
    prints = {_fingerprint(item) for item in (Item(), Item(), Item(n=0), Item(x=1), Item(x=2), changed)}
    assert len(prints - {None}) == 5
