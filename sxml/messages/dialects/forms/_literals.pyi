from typing import final

@final
class Transcoder: ...
