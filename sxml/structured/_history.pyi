from typing import Any, final

@final
class History:
    @property
    def pieces(self) -> list[str]: ...
    def value_after(self, count: int) -> Any: ...
