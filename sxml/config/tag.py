"""The declaration of one tag."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Never, TypeAlias

from sxml.base.checks import check_choice, refuse_unknown
from sxml.config.options import FrozenOptions

TagLike: TypeAlias = "str | Tag | Mapping[str, Any]"


class Tag(FrozenOptions):
    """A legal tag, and how to read it. docs/tags.md describes each option."""

    name: str
    body: Literal["markup", "raw", "json"]
    children: tuple[Tag | str, ...] | None
    unclosed: Literal["mark", "text", "close"]
    optional_open: bool
    open: str | None
    close: str | None
    trim: bool | Literal["newline"]
    unescape: bool
    repeats: bool

    def __init__(
        self,
        name: str,
        *,
        confirm_at: Literal["open", "close"] | None = None,
        body: Literal["markup", "raw", "json"] = "markup",
        children: Iterable[TagLike] | None = None,
        unclosed: Literal["mark", "text", "close"] = "mark",
        optional_open: bool = False,
        open: str | None = None,
        close: str | None = None,
        trim: bool | Literal["newline"] = False,
        unescape: bool = False,
        repeats: bool = False,
        **unknown: Never,
    ) -> None:
        refuse_unknown("Tag", unknown, self._DEFAULTS)
        _check_name(name)
        if confirm_at is not None:
            check_choice("confirm_at", confirm_at, "close", "open")
        check_choice("body", body, "markup", "raw", "json")
        check_choice("unclosed", unclosed, "mark", "text", "close")
        check_choice("optional_open", optional_open, False, True)
        check_choice("trim", trim, False, True, "newline")
        check_choice("unescape", unescape, False, True)
        check_choice("repeats", repeats, False, True)
        for option, marker in (("open", open), ("close", close)):
            if marker is not None and not (isinstance(marker, str) and marker):
                raise ValueError(f"{option} is a literal marker such as '[THINK]', not {marker!r}")
        if confirm_at == "open" and unclosed == "text":
            raise ValueError(
                f"<{name}> streams from its opener, so it cannot turn back into text; "
                "write unclosed='mark' or confirm_at='close'"
            )
        declared = None if children is None else declared_tags("children", children)
        if declared is not None and body != "markup":
            raise ValueError(f"nothing is a tag inside body={body!r}; leave out children or body on <{name}>")
        if any(isinstance(child, Tag) and child.optional_open for child in declared or ()):
            raise ValueError(f"optional_open is for top-level tags; leave it out of the children of <{name}>")
        self._freeze(
            name=str(name),
            confirm_at=confirm_at,
            body=body,
            children=declared,
            unclosed=unclosed,
            optional_open=optional_open,
            open=open and str(open),
            close=close and str(close),
            trim=trim,
            unescape=unescape,
            repeats=repeats,
        )

    _DEFAULTS = __init__.__kwdefaults__ or {}

    @property
    def confirm_at(self) -> Literal["open", "close"]:
        return "open" if vars(self)["confirm_at"] == "open" else "close"

    def _streams_under(self, parent_streams: bool) -> bool:
        """A declared child takes its parent's `confirm_at`, unless it has its own or may turn into text."""
        if vars(self)["confirm_at"] is None:
            return parent_streams and self.unclosed != "text"
        return self.confirm_at == "open"

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return super().__repr__().replace("(name=", "(", 1)


def declared_tags(option: str, tags: Iterable[TagLike]) -> tuple[Tag | str, ...]:
    """Check a list of tags. A bare name stays one, since in `children` it can refer to a declared tag."""
    if isinstance(tags, str):
        names = [name.strip() for name in tags.split(",")]
        raise TypeError(f"{option} takes a list: write {option}={names!r}")
    if isinstance(tags, Tag | Mapping | bytes) or not isinstance(tags, Iterable):
        raise TypeError(f"{option} takes a list of names, Tags or dicts: write {option}=[{tags!r}]")
    found: dict[str, Tag | str] = {}
    for item in tags:
        tag = _declared_tag(option, item)
        name = tag if isinstance(tag, str) else tag.name
        if found.setdefault(name, tag) != tag:
            raise ValueError(f"{option} declares {name!r} twice, in different ways; keep one")
    return tuple(found.values())


def _declared_tag(option: str, item: object) -> Tag | str:
    if isinstance(item, str):
        _check_name(item)
        return str(item)
    if isinstance(item, Mapping):
        if "name" not in item:
            raise TypeError(f"a dict in {option} needs a 'name', as in {{'name': 'think'}}; got {item!r}")
        return Tag(**item)
    if not isinstance(item, Tag):
        raise TypeError(f"{option} holds names, Tags or dicts of Tag's arguments, not {item!r}")
    return item


def _check_name(name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"a tag's name is a str, not {name!r}")
    if not name or any(char in "<>/=\"' \t\r\n" for char in name):
        raise ValueError(
            f"{name!r} is no tag name: write it bare, as in 'think', with no brackets, quotes or spaces; "
            "for other markers write Tag('think', open='[THINK]', close='[/THINK]')"
        )
