from collections.abc import Callable, Iterable

from sxml.batch._texts import Text
from sxml.batch._writers import Writer
from sxml.batch.layout import Layout
from sxml.batch.summary import Summary
from sxml.errors import SxmlError
from sxml.events._events import ParseResult

def parse_or_salvage(
    parse: Callable[[str, str | None], ParseResult], text: str, finish_reason: str | None
) -> tuple[ParseResult, SxmlError | None]: ...
def joined(parts: list[tuple[ParseResult, int]], errors: list[SxmlError]) -> ParseResult: ...
def write_rows(
    texts: Iterable[Text], layout: Layout, file: str, writer: Writer, summary: Summary
) -> None: ...
