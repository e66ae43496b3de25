from typing import Self, final

from sxml.batch.rows._writer import Writer

@final
class JsonWriter(Writer):
    def __new__(cls, expected_size: int = 0) -> Self: ...
    def finish(self) -> bytearray: ...

def encode(value: object) -> str: ...
