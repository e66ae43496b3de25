"""Other ways to read a stream. Each says what a delta becomes, and `View` makes that sync and async."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from sxml.errors import SxmlError
from sxml.json import JsonParser
from sxml.messages.providers.base import arguments_text

if TYPE_CHECKING:
    from sxml.messages._assembler import MessageDelta
    from sxml.messages.message import ToolCall
    from sxml.messages.stream import MessageStream

T = TypeVar("T")


class View(Generic[T]):
    """Reading a view reads its stream, and closing it closes the stream."""

    def __init__(self, stream: MessageStream) -> None:
        self.stream = stream
        self._ready: deque[T] = deque()
        self._ended = False

    def _convert(self, delta: MessageDelta) -> Sequence[T]:
        raise NotImplementedError

    def _conclude(self, error: Exception | None) -> Sequence[T]:
        """The last items, once the stream has ended or failed."""
        if error is not None:
            raise error
        return ()

    def __iter__(self) -> Iterator[T]:
        return self._items(iter(self.stream))

    def __next__(self) -> T:
        return next(iter(self))

    def _items(self, deltas: Iterator[MessageDelta]) -> Iterator[T]:
        ready = self._ready
        while ready:
            yield ready.popleft()
        if not self._ended:
            try:
                for delta in deltas:
                    ready += self._convert(delta)
                    while ready:
                        yield ready.popleft()
            except Exception as error:
                self._end(error)
            else:
                self._end(None)
            yield from self._items(deltas)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        while not self._ready:
            if self._ended:
                raise StopAsyncIteration
            try:
                delta = await anext(self.stream)
            except StopAsyncIteration:
                self._end(None)
            except Exception as error:
                self._end(error)
            else:
                self._ready += self._convert(delta)
        return self._ready.popleft()

    def _end(self, error: Exception | None) -> None:
        self._ended = True
        self._ready += self._conclude(error)

    def close(self) -> None:
        self.stream.close()

    async def aclose(self) -> None:
        await self.stream.aclose()


class TextView(View[str]):
    def _convert(self, delta: MessageDelta) -> Sequence[str]:
        return (delta.text,) if delta.kind == "content" else ()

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
