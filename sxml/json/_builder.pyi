from typing import Any

from typing_extensions import disjoint_base

@disjoint_base
class Observer: ...

@disjoint_base
class Builder:
    @property
    def value(self) -> Any: ...
