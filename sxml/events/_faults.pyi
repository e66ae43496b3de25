from typing import final

@final
class Faults: ...
