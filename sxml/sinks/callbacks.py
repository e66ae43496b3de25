"""A sink made of functions."""

from collections.abc import Callable

from sxml.errors import ParseError
from sxml.events._events import Event
from sxml.events._updates import Delta
from sxml.sinks.base import HOOKS, Sink, checked_hook


class CallbackSink(Sink):
    """Calls the functions it is given, as `parser.on_event(fn)` and its kin do."""

    def __init__(
        self,
        on_event: Callable[[Event], object] | None = None,
        on_delta: Callable[[Delta], object] | None = None,
        on_error: Callable[[ParseError], object] | None = None,
        on_end: Callable[[], object] | None = None,
    ) -> None:
        # As attributes they hide the methods, so that the parser calls them with no frame in between.
        for name, hook in zip(HOOKS, (on_event, on_delta, on_error, on_end), strict=True):
            if hook is not None:
                setattr(self, name, checked_hook(name, hook))

    def __repr__(self) -> str:
        hooks = ", ".join(f"{name}={vars(self)[name]!r}" for name in HOOKS if name in vars(self))
        return f"CallbackSink({hooks})"
