from typing import final

from sxml.json._builder import Observer

@final
class State: ...

@final
class Subscription: ...

@final
class Watch: ...

@final
class Subscriptions(Observer): ...
