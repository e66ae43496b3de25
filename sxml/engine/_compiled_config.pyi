from typing_extensions import disjoint_base

from sxml.events._events import ParseResult

@disjoint_base
class CompiledConfig:
    def _set_up(self) -> None: ...
    def parse(
        self, text: str | bytes | bytearray | memoryview, finish_reason: str | None = None
    ) -> ParseResult: ...
