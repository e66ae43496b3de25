from typing import final

from typing_extensions import disjoint_base

from sxml._events import Content

@final
class Frame(Content): ...

@disjoint_base
class Observer: ...

@disjoint_base
class Builder: ...
