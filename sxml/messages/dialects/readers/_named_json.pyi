from typing import final

from typing_extensions import disjoint_base

from sxml.messages.dialects.readers._base import Reader, Syntax

@disjoint_base
class JsonReader(Reader): ...

@disjoint_base
class ArgumentsReader(JsonReader): ...

@final
class NamedJsonSyntax(Syntax): ...
