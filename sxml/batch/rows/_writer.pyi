from typing import Any

from typing_extensions import disjoint_base

@disjoint_base
class Writer:
    def finish(self) -> Any: ...
