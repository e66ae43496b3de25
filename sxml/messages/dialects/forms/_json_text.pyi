from typing import final

@final
class Straightener: ...
