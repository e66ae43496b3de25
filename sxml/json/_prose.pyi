from typing import final

@final
class ProseScanner: ...
