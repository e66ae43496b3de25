"""The errors that bad input raises. Misuse and wrong configuration raise Python's own."""

from typing import Any


class SxmlError(Exception):
    """Something is wrong with the input.

    `kind` is a stable name for the fault, and `offset` counts characters from the start of the input.
    For JSON, `path` is where the parser stood and `partial` is the value up to there.
    """

    def __init__(
        self,
        message: str,
        kind: str = "error",
        offset: int | None = None,
        *,
        path: tuple[str | int, ...] | None = None,
        partial: Any = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.offset = offset
        self.path = path
        self.partial = partial

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "offset": self.offset, "message": str(self)}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r}, kind={self.kind!r}, offset={self.offset})"


class ParseError(SxmlError, ValueError):
    """The input breaks the format."""


class IncompleteError(ParseError):
    """The input stops before its value does."""


class LimitError(SxmlError, ValueError):
    """The input is past a limit. `kind` is the name of the option that sets it."""
