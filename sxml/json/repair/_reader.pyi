from typing import final

@final
class SloppyReader: ...
