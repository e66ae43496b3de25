"""Write a live transcript. It only ever appends, so a pipe or a log gets what a terminal does."""

import re
import time
from typing import Any, TextIO

import click

from sxml.cli.terminal import harmless

_STYLES: dict[str, dict[str, Any]] = {
    "content": {},
    "reasoning": {"fg": "magenta", "italic": True},
    "call": {"fg": "cyan"},
    "value": {"fg": "yellow"},
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
}
_INDENT = "  "
_LINE_START = re.compile(r"\n(?=[^\n])")
_FRAMES_PER_SECOND = 50


class Screen:
    """Writes marks, such as `[call 1 ok]`, at the margin, and indents the model's text so it cannot fake one.

    With a `rate`, text is typed out at that many characters a second.
    """

    def __init__(self, file: TextIO, color: bool, rate: float | None = None) -> None:
        self._file, self._color, self._rate = file, color, rate
        self._at_line_start = True
        self._in_mark = False
        self._held_return = ""  # it may be half of a CRLF

    def mark(self, label: str, style: str, detail: str = "") -> None:
        self.end_line()
        self._put(f"[{label}]", style, bold=True)
        self._in_mark = True
        if detail:
            self.extend_mark(f" {detail}", style)

    def extend_mark(self, text: str, style: str) -> None:
        self._put(harmless(text).replace("\n", "\\n"), style)

    def write(self, text: str, style: str, depth: int = 1) -> None:
        """Show the model's text. A line that it starts is indented `depth` times."""
        if self._in_mark:
            self.end_line()
        text = self._held_return + text
        self._held_return = "\r" if text.endswith("\r") else ""
        text = harmless(text.removesuffix("\r").replace("\r\n", "\n"))
        if self._at_line_start and text[:1] not in ("", "\n"):
            self._put(_INDENT * depth, "content")
        text = _LINE_START.sub("\n" + _INDENT * depth, text)
        if self._rate is None:
            return self._put(text, style)
        step = max(1, round(self._rate / _FRAMES_PER_SECOND))
        for start in range(0, len(text), step):
            self._put(piece := text[start : start + step], style)
            time.sleep(len(piece) / self._rate)

    def end_line(self) -> None:
        if not self._at_line_start:
            self._put("\n", "content")
        self._in_mark, self._held_return = False, ""

    def _put(self, text: str, style: str, **more: Any) -> None:
        if not text:
            return
        self._at_line_start = text.endswith("\n")
        if self._color and (look := _STYLES[style] | more):
            text = click.style(text, **look)
        click.echo(text, self._file, nl=False, color=self._color)
