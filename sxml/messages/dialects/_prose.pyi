from typing import final

@final
class Prose: ...
