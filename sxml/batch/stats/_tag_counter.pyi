from collections.abc import Iterable
from typing import Self, final

from sxml.batch.records._texts import ModelText
from sxml.batch.stats.counts import Counts
from sxml.config import SxmlConfig
from sxml.errors import SxmlError

def closer_names(text: str) -> list[str]: ...

@final
class TagCounter:
    def __new__(cls, config: SxmlConfig, known: Iterable[str], stats: Counts, file: str) -> Self: ...
    def count(self, text: ModelText) -> SxmlError | None: ...
