"""What the tag parser produces, and the builder that makes it from confirmed tags and text."""

from sxml.events._events import Event, ParseResult
from sxml.events._updates import KEEP, Delta, Patch

__all__ = ["KEEP", "Delta", "Event", "ParseResult", "Patch"]
