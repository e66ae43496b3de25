from typing import final

@final
class Rope: ...

@final
class Utf8Decoder: ...
