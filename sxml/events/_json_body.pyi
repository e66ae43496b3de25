from typing import final

@final
class JsonBody: ...
