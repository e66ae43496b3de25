from typing_extensions import disjoint_base

from sxml.json._builder import Builder

@disjoint_base
class Machine(Builder): ...
