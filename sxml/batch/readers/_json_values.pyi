from typing import Self

from typing_extensions import disjoint_base

from sxml.batch.problems import Fault

@disjoint_base
class RecordSplitter:
    def __new__(cls, limit: int) -> Self: ...
    def feed(self, chunk: bytes) -> list[bytes | Fault]: ...
    def end(self) -> list[bytes | Fault]: ...
