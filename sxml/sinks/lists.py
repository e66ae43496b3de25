"""A sink that keeps every event."""

from sxml.events._events import Event
from sxml.sinks.base import Sink


class ListSink(Sink):
    """Collects the finished top-level events in `events`."""

    def __init__(self) -> None:
        self.events: list[Event] = []

    def on_event(self, event: Event, /) -> None:
        self.events.append(event)

    def __repr__(self) -> str:
        return f"ListSink({len(self.events)} events)"
