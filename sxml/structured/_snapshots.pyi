from typing import Any, final

from sxml.json import JsonParser

@final
class Snapshots:
    def take(self, parser: JsonParser) -> Any: ...
