from collections.abc import Callable
from typing import Any

from sxml.batch.rows._writer import Writer
from sxml.batch.rows.layout import Layout
from sxml.batch.rows.summary import Summary
from sxml.errors import SxmlError
from sxml.events._events import ParseResult

def parse_or_salvage(
    parse: Callable[[str, str | None], ParseResult],
    text: str,
    finish_reason: str | None,
    may_be_json: bool = False,
) -> tuple[ParseResult, SxmlError | None]: ...
def joined(parts: list[tuple[ParseResult, int]], errors: list[SxmlError]) -> ParseResult: ...
def make_rows(
    layout: Layout, new_writer: Callable[[], Writer], records: list[Any], file: str, first_line: int
) -> tuple[Any, Summary]: ...
