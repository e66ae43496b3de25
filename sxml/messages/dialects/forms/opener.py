"""An opening marker that holds a name."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from sxml.syntax._filters import unescape

NAME = r"(?P<name>\w[\w.:/-]*)"
_ATTRIBUTES = r"""(?:\s*+[\w:.-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++))*+\s*+/?"""


@dataclass(frozen=True)
class Opener:
    """`start`, a head that holds the name, and `end`; without an `end`, what follows ends the head.

    The head is the name itself, as in `<function=save>`. Or the name is the value of `attribute`, as in
    `<invoke name="save">`, and `type_attribute` may say whether a parameter is a string ("true" or "string").
    Or the head fits `pattern`, a regular expression with a group `name`, and perhaps `id`.
    """

    start: str
    end: str | None = None
    attribute: str | None = None
    type_attribute: str | None = None
    pattern: str | None = None
    _head: re.Pattern[str] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        end = "given" if self.end is None else self.end
        if not isinstance(self.start, str) or not self.start.strip() or not isinstance(end, str) or not end:
            raise ValueError(
                f"an Opener takes literal markers, as in Opener('<function=', '>'); got {self!r}"
            )
        if self.attribute is not None:
            pattern = _attribute(self.attribute, "name")
            if self.type_attribute is not None:
                pattern += f"(?:{_attribute(self.type_attribute, 'type')})?"
            pattern += _ATTRIBUTES
        else:
            pattern = self.pattern or r"""\s*(["']?)(?P<name>[^\s<>"'][^\n<>]*?)\1\s*"""
        head = re.compile(pattern, re.DOTALL)
        if "name" not in head.groupindex:
            raise ValueError(f"an Opener's pattern needs a group called name, such as {NAME}")
        object.__setattr__(self, "_head", head)

    def read(self, head: str) -> tuple[str, str | None, str | None] | None:
        """The name, the call's id and the stated type, or None if the text is no head."""
        match = self._head.fullmatch(head)
        if match is None or not match["name"]:
            return None
        found = match.groupdict()
        name = found["name"] if self.attribute is None else unescape(found["name"])
        return name, found.get("id"), found.get("type")


def _attribute(key: str, group: str) -> str:
    """A look-ahead, so that the attributes can come in any order; quoted or not."""
    quote = f"{group}_quote"
    value = (
        rf"""(?P<{quote}>["'])?(?P<{group}>(?({quote}).*?|[^\s"']+?))(?({quote})(?P={quote}))(?=\s|/?\Z)"""
    )
    return rf"(?=.*?\s{re.escape(key)}\s*=\s*{value})"
