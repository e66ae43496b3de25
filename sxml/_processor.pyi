from typing_extensions import disjoint_base

from sxml.events._journal import JournaledBuilder

@disjoint_base
class Processor(JournaledBuilder): ...
