from typing import final

from typing_extensions import disjoint_base

@final
class Frame: ...

@disjoint_base
class Observer: ...

@disjoint_base
class EventBuilder: ...
