from typing import final

@final
class EventTemplate: ...
