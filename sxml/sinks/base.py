"""The base class of sinks."""

from collections.abc import Callable
from typing import Any

from sxml.errors import ParseError
from sxml.events._events import Event
from sxml.events._updates import Delta

Hook = Callable[..., object]
HOOKS = ("on_event", "on_delta", "on_error", "on_end")


class Sink:
    """Override any of these. The parser builds only what the overridden ones take."""

    def on_event(self, event: Event, /) -> None:
        """A top-level event is final."""

    def on_delta(self, delta: Delta, /) -> None:
        """An element opened or closed, or text was added."""

    def on_error(self, error: ParseError, /) -> None:
        """The parser recovered from broken markup."""

    def on_end(self) -> None:
        """The input has ended, and everything has been delivered."""


def overridden_hooks(sink: Sink) -> dict[str, Hook]:
    hooks = {}
    for name in HOOKS:
        hook = getattr(sink, name)
        if getattr(hook, "__func__", None) is not getattr(Sink, name):
            hooks[name] = checked_hook(name, hook)
    return hooks


def checked_hook(name: str, hook: Any) -> Hook:
    if not callable(hook):
        raise TypeError(f"{name} takes a function, not {hook!r}")
    code = getattr(getattr(hook, "func", hook), "__code__", None)  # `func`: of a functools.partial
    if code is not None and code.co_flags & 0x80:  # inspect.CO_COROUTINE, without the slow import
        raise TypeError(
            f"{name} is called in the middle of write() and cannot be async; "
            "use `async for` over the parser or over config.stream(chunks)"
        )
    return hook  # type: ignore[no-any-return]
