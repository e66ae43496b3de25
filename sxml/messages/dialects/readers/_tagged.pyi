from typing import final

from sxml.messages.dialects.readers._lookahead import TaggedMarkers

@final
class TaggedSyntax(TaggedMarkers): ...
