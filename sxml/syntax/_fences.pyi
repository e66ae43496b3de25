from typing import final

@final
class Fences: ...
