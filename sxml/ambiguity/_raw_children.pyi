from typing import final

@final
class RawChildren: ...
