"""Other ways to read a stream. Each says what a delta becomes, and `View` makes that sync and async."""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sxml.errors import SxmlError
from sxml.json import JsonParser
from sxml.messages.call_text import arguments_text

if TYPE_CHECKING:
    from sxml.messages._assembler import MessageDelta
    from sxml.messages.message import Message, ToolCall
    from sxml.messages.sources.stream import MessageStream

T = TypeVar("T")

# Content cannot be taken back when it proves to be reasoning. This follows it, as the mark that readers know.
LATE_CLOSER = "</think>"


class View(Generic[T]):
    """Reading a view reads its stream. Closing it, or leaving its loop, closes the stream."""

    _keeps_alive = False

    def __init__(self, stream: MessageStream) -> None:
        self.stream = stream
        self._ready: deque[T] = deque()
        self._ended = False
        self._is_quiet = True  # nothing has come of the source's latest piece

    def _convert(self, delta: MessageDelta) -> Sequence[T]:
        raise NotImplementedError

    def _keep_alive(self) -> Sequence[T]:
        """What to give for a piece of the source that gave nothing, if the view `_keeps_alive`."""
        return ()

    def _conclude(self, error: Exception | None) -> Sequence[T]:
        """The last items, once the stream has ended or failed."""
        if error is not None:
            raise error
        return ()

    def __iter__(self) -> Iterator[T]:
        return self._closing(self._items(self.stream._steps(self._keeps_alive)))

    def __next__(self) -> T:
        return next(self._items(self.stream._steps(self._keeps_alive)))

    def _closing(self, items: Iterator[T]) -> Iterator[T]:
        try:
            yield from items
        finally:
            self.close()

    def _items(self, steps: Iterator[MessageDelta | None]) -> Iterator[T]:
        ready = self._ready
        while ready:
            yield ready.popleft()
        if not self._ended:
            try:
                for step in steps:
                    self._take(step)
                    while ready:
                        yield ready.popleft()
            except Exception as error:
                self._end(error)
            else:
                self._end(None)
            yield from self._items(steps)

    async def __aiter__(self) -> AsyncIterator[T]:
        """A generator, since the event loop closes one that a server drops when its client leaves."""
        try:
            while self._ready or await self._fill():
                yield self._ready.popleft()
        finally:
            await self.aclose()

    async def __anext__(self) -> T:
        if self._ready or await self._fill():
            return self._ready.popleft()
        raise StopAsyncIteration

    async def _fill(self) -> bool:
        while not (self._ready or self._ended):
            try:
                step = await self.stream._astep(self._keeps_alive)
            except StopAsyncIteration:
                self._end(None)
            except Exception as error:
                self._end(error)
            else:
                self._take(step)
        return bool(self._ready)

    def _take(self, step: MessageDelta | None) -> None:
        if step is None:
            if self._is_quiet:
                self._ready += self._keep_alive()
            self._is_quiet = True
        elif items := self._convert(step):
            self._ready += items
            self._is_quiet = False

    def _end(self, error: Exception | None) -> None:
        self._ended = True
        self._ready += self._conclude(error)

    def close(self) -> None:
        self.stream.close()

    async def aclose(self) -> None:
        await self.stream.aclose()


class Repeats:
    """Finds the delta in which a dialect sends text again, having first taken it for the other kind."""

    def __init__(self, message: Callable[[], Message]) -> None:
        self._message = message
        self._unseen = {"content": "reasoning_was_answer", "reasoning": "answer_was_reasoning"}

    def is_repeat(self, delta: MessageDelta) -> bool:
        if not (sign := self._unseen.pop(delta.kind, None)) or self._unseen:
            return False
        return any(error.kind == sign for error in self._message().errors)


class TextView(View[str]):
    def __init__(self, stream: MessageStream) -> None:
        super().__init__(stream)
        self._repeats = Repeats(lambda: stream.message)

    def _convert(self, delta: MessageDelta) -> Sequence[str]:
        is_repeat = self._repeats.is_repeat(delta)
        if delta.kind == "content":
            return (delta.text,)
        return (LATE_CLOSER,) if is_repeat else ()

    @property
    def finish_reason(self) -> str | None:
        """For the parser that this text feeds: None until the end, then "stop", or "length" after any cut."""
        if not self._ended:
            return None
        return "stop" if self.stream.message.complete else "length"


class _FieldOfCall:
    """Finds one argument in one call's JSON."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.texts: list[str] = []  # found, and not yet given out
        self.length = self.to_skip = 0
        self.queued = self.is_broken = self.finished = False
        self.parser = self._new_parser()

    def write(self, text: str) -> None:
        try:
            self.parser.write(text)
        except SxmlError:
            self.is_broken = True
        self.finished = self.parser.complete

    def finish(self, call: ToolCall) -> None:
        """Sloppy JSON stops the parser early: the rest of the text comes from the repaired arguments."""
        if self.is_broken:
            self.parser, self.to_skip = self._new_parser(), self.length
            self.write(arguments_text(call.arguments))
        self.finished = True

    def _new_parser(self) -> JsonParser:
        parser = JsonParser(fail_fast=True)
        parser.on(self.path, self._on_growth, mode="incremental")
        parser.on(self.path, self._on_value)
        return parser

    def _on_growth(self, text: Any, path: object) -> None:
        if isinstance(text, str):
            text, self.to_skip = text[self.to_skip :], max(self.to_skip - len(text), 0)
            if text:
                self.length += len(text)
                self.texts.append(text)

    def _on_value(self, value: Any, path: object) -> None:
        if not isinstance(value, str):
            self._on_growth(arguments_text([value])[1:-1], path)


class FieldView(View[str]):
    """A string arrives in pieces, and any other value as its JSON text, once finished.

    Where calls interleave, a later call's text waits until the earlier one's arguments have closed.
    """

    def __init__(self, stream: MessageStream, path: str, tool: str | None) -> None:
        super().__init__(stream)
        _FieldOfCall(path)  # a wrong path raises now
        self._path = path
        self._tool = tool
        self._fields: dict[int | None, _FieldOfCall] = {}
        self._waiting: deque[_FieldOfCall] = deque()

    def _convert(self, delta: MessageDelta) -> Sequence[str]:
        call = delta.call
        if call is None or (call.name and self._tool not in (None, call.name)):
            return ()
        field = self._fields.get(delta.index)
        if field is None:
            field = self._fields[delta.index] = _FieldOfCall(self._path)
        if delta.kind == "tool_arguments" and not (field.finished or field.is_broken):
            field.write(delta.text)
        elif delta.kind == "tool_done":
            field.finish(call)
        # Arguments can come before the name that says whether they are wanted.
        if not field.queued and (call.name or self._tool is None) and (field.texts or field.finished):
            field.queued = True
            self._waiting.append(field)
        texts: list[str] = []
        while self._waiting:
            first = self._waiting[0]
            texts += first.texts
            first.texts.clear()
            if not first.finished:
                break
            self._waiting.popleft()
        return texts

    def _conclude(self, error: Exception | None) -> Sequence[str]:
        super()._conclude(error)
        return [text for field in self._waiting for text in field.texts]
