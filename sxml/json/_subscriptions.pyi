from typing import Any, final

from sxml.json._builder import Observer

@final
class State: ...

@final
class Subscription:
    def __call__(self, *args: Any, **kwargs: Any) -> None: ...

@final
class Watch: ...

@final
class Subscriptions(Observer): ...
