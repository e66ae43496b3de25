from typing import Self

from typing_extensions import disjoint_base

from sxml.batch.records.faults import RecordFault

@disjoint_base
class RecordSplitter:
    def __new__(cls, limit: int) -> Self: ...
    def feed(self, chunk: bytes) -> list[bytes | RecordFault]: ...
    def end(self) -> list[bytes | RecordFault]: ...
