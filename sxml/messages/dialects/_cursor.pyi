from typing import final

@final
class Cursor: ...
