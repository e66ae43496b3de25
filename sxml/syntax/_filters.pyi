from enum import IntEnum
from typing import final

class Trim(IntEnum):
    NO_TRIM = 0
    TRIM_NEWLINE = 1
    TRIM_SPACE = 2

@final
class TextFilter: ...

def unescape(text: str) -> str: ...
