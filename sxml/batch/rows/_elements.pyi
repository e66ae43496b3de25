from typing import final

from sxml.config import SxmlConfig

@final
class ElementPicker:
    def __new__(cls, config: SxmlConfig) -> ElementPicker: ...
