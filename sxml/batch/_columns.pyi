from typing import final

from sxml.config import SxmlConfig

@final
class Columns:
    def __new__(cls, config: SxmlConfig) -> Columns: ...
