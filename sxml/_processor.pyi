from typing_extensions import disjoint_base

from sxml._builder import Builder

@disjoint_base
class Processor(Builder): ...
