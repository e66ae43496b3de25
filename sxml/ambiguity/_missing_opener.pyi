from typing import final

@final
class OpeningSearch: ...
