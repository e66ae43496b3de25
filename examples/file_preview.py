"""Show each file that a coding agent writes, while its tool call is still arriving. Nothing is saved."""

import argparse
import sys
import time
from typing import Any

import httpx
from pydantic import BaseModel
from rich.console import Console
from rich.live import Live
from rich.panel import Panel
from rich.syntax import Syntax
from rich.text import Text
from upstream import Upstream, command_line, without_key

from sxml import Dialect, SxmlError, dialect_for, read_stream, tool_definition
from sxml.cli.terminal import harmless

console = Console(markup=False, emoji=False, highlight=False)


class write_file(BaseModel):
    """Create a file, or replace it."""

    path: str
    content: str


def preview(arguments: dict[str, Any], state: str, color: str, height: int | None = None) -> Panel:
    path = harmless(str(arguments.get("path", "")))
    lines = str(arguments.get("content", "")).replace("\r\n", "\n").removesuffix("\n").split("\n")
    hidden = max(len(lines) - height, 0) if height else 0
    code = harmless("\n".join(lines[hidden:]))
    lexer = Syntax.guess_lexer(path)
    syntax = Syntax(code, lexer, theme="ansi_dark", line_numbers=True, start_line=hidden + 1, word_wrap=True)
    return Panel(syntax, title=Text(path), subtitle=state, border_style=color)


def run(upstream: Upstream, task: str, dialect: Dialect | None) -> bool:
    request = upstream.request([{"role": "user", "content": task}], tools=[tool_definition(write_file)])
    stream = read_stream(httpx.stream(**request), dialect, tools=[write_file])
    next_frame = 0.0
    try:
        with stream, Live(console=console, auto_refresh=False, transient=True) as live:
            for delta in stream:
                if delta.call is None or delta.call.name != "write_file":
                    continue
                if delta.kind == "tool_done":  # only here is it safe to save `delta.call.object`
                    live.update("", refresh=True)
                    console.print(preview(delta.call.arguments, "complete", "green"))
                elif time.monotonic() >= next_frame:  # drawing reads the whole file, so limit the frame rate
                    frame = preview(delta.call.arguments, "writing", "yellow", max(console.height - 4, 1))
                    live.update(frame, refresh=True)
                    next_frame = time.monotonic() + 0.05
    except (SxmlError, httpx.HTTPError) as error:
        console.print(harmless(without_key(f"The request failed: {error}")), style="red")
    message = stream.message
    for call in message.invalid_calls:
        console.print(preview(call.partial if isinstance(call.partial, dict) else {}, "not usable", "red"))
        console.print(harmless(call.reason), style="red")
    if prose := message.content.strip() or message.refusal:
        console.print(harmless(prose))
    if not message.complete:
        console.print("The reply is not whole.", style="red")
    return message.complete and not message.invalid_calls


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument(
        "task", nargs="?", default="Write count_words.py, which prints the commonest words."
    )
    arguments.add_argument("--dialect", type=dialect_for, help="if the server leaves calls in the text")
    with command_line(arguments, script="coder") as (upstream, options):
        sys.exit(0 if run(upstream, options.task, options.dialect) else 1)
