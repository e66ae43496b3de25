from typing_extensions import disjoint_base

from sxml.events._builder import Builder

@disjoint_base
class Processor(Builder): ...
