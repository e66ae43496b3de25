"""Reading a finished text."""

from typing import Any

from sxml.errors import IncompleteError
from sxml.json._parser import JsonParser


def read_json(text: str | bytes) -> tuple[Any, bool]:
    """Return the value, and whether the text was other than RFC 8259."""
    try:
        parser = JsonParser(strict=True)
        parser.write(text)
        return parser.end(), False
    except ValueError:
        parser = JsonParser()
        parser.write(text)
        return parser.end(), True


def parse_json(text: str | bytes, *, partial: bool = False) -> Any:
    try:
        return read_json(text)[0]
    except IncompleteError as error:
        if partial and error.kind != "no_json":
            return error.partial
        raise
