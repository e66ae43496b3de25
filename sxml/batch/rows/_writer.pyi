from typing import Any

from typing_extensions import disjoint_base

@disjoint_base
class Writer:
    @property
    def rows(self) -> list[dict[str, Any]]: ...
