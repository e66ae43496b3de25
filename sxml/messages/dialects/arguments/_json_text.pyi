from typing import final

@final
class StrictJsonWriter: ...
