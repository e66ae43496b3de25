"""What a run's rows hold, and the names of their columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from sxml.base.checks import refuse_unknown
from sxml.batch.exceptions import BatchError
from sxml.batch.records.fields import TextFinder, as_fields
from sxml.config import SxmlConfig
from sxml.config.tag import Tag

if TYPE_CHECKING:
    from sxml.batch.rows.dialect_columns import DialectColumns
    from sxml.messages.spellings import Path

_COMMON = ("file", "line", "path", "finish_reason", "errors")
_NATIVE = ("native_reasoning", "native_refusal", "native_tool_calls", "native_invalid_calls")
_OWN_COLUMNS = {
    "tree": (*_COMMON, *_NATIVE, "events"),
    "extract": (*_COMMON, *_NATIVE, "text", "incomplete"),
    "dialect": (*_COMMON, "content", "reasoning", "refusal", "tool_calls", "invalid_calls", "complete"),
}


class RowOptions(TypedDict, total=False):
    """The keywords of `Layout`, for the functions that pass them on. docs/batch.md describes them."""

    field: str | Iterable[str] | None
    keep: str | Iterable[str] | None
    extract: bool
    dialect: Any
    tools: Sequence[Any] | None
    tools_field: str | None
    prompt: str | None
    prompt_field: str | None
    thinking: bool | None


class Layout:
    """The options of a run that concern its rows, checked and worked out."""

    def __init__(self, config: SxmlConfig | None = None, **options: Unpack[RowOptions]) -> None:
        known = RowOptions.__annotations__
        refuse_unknown("batch parsing", {name: None for name in options if name not in known}, known)
        if config is not None and not isinstance(config, SxmlConfig):
            raise TypeError(f"config is an SxmlConfig, such as SxmlConfig(['think']); got {config!r}")
        self.config = config or SxmlConfig()
        self.messages: DialectColumns | None = None
        tools, thinking = options.get("tools"), options.get("thinking")
        about_request = options.get("tools_field"), options.get("prompt"), options.get("prompt_field")
        if options.get("dialect") is not None:
            if config is not None:
                raise BatchError("a dialect brings its own tags: leave out either it or the tag options")
            from sxml.batch.rows.dialect_columns import DialectColumns

            self.messages = DialectColumns(options["dialect"], tools, *about_request, thinking)
        elif tools is not None or any(about_request) or thinking is not None:
            raise BatchError("tools, a prompt and thinking are read only with a dialect: name one")
        self.extract = extract = bool(options.get("extract"))
        self.kind = "dialect" if self.messages else "extract" if extract else "tree"

        fields, kept = as_fields(options.get("field")), as_fields(options.get("keep"))
        self.finder = TextFinder(fields, kept + (self.messages.fields if self.messages else []))
        self.named_fields = kept + (self.messages.named_fields if self.messages else [])
        self.shows_file = False
        self.shows_path = len(fields) != 1 or fields[0].path is not None

        # On a clash of names, sxml's own columns win over tags, and tags win over kept fields.
        self._taken = set(_OWN_COLUMNS[self.kind])
        names = tag_names(self.config.legal_tags or ()) if self.kind == "extract" else []
        self.tag_columns = {name: self.tag_column(name) for name in names}
        self._taken.update(self.tag_columns.values())
        self.kept = []
        for one in kept:
            column = one.name
            while column in self._taken:
                column = "@" + column
            self._taken.add(column)
            self.kept.append((column, one))

    def tag_column(self, name: str) -> str:
        return f"<{name}>" if name in self._taken else name

    @staticmethod
    @lru_cache(maxsize=1024)
    def format_path(path: Path) -> str:
        from sxml.json import format_path

        return format_path(path)


def tag_names(tags: Iterable[Tag | str]) -> list[str]:
    """The names of these tags and of their declared children."""
    names = []
    for tag in tags:
        names += [tag] if isinstance(tag, str) else [tag.name, *tag_names(tag.children or ())]
    return list(dict.fromkeys(names))
