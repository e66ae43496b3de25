from typing import final

@final
class GrowingText: ...
