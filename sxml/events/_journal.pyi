from typing_extensions import disjoint_base

from sxml.events._event_builder import EventBuilder

@disjoint_base
class JournaledBuilder(EventBuilder): ...
