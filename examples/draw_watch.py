"""Draw docs/watch.svg from a run of `sxml watch`: python examples/draw_watch.py > docs/watch.svg"""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

from rich.color import parse_rgb_hex
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

SAMPLE = "examples/sample.sse"
COLORS = ["000000", "f47067", "6bc46d", "e3b341", "6cb6ff", "c9a0f5", "56d4dd", "ffffff"]
THEME = TerminalTheme((24, 26, 32), (225, 228, 232), list(map(parse_rgb_hex, COLORS)))


def draw() -> str:
    output = subprocess.check_output(
        [sys.executable, "-m", "sxml", "watch", SAMPLE],
        cwd=Path(__file__).resolve().parent.parent,
        env=os.environ | {"FORCE_COLOR": "1", "NO_COLOR": "", "PYTHONIOENCODING": "utf-8"},
        encoding="utf-8",
    )
    console = Console(file=io.StringIO(), record=True, width=84)
    console.print(Text(f"$ sxml watch {SAMPLE}"), Text.from_ansi(output.rstrip()), sep="\n")
    svg = console.export_svg(title="sxml watch", theme=THEME, unique_id="watch")
    # Rich's template loads a font from another host.
    svg = re.sub(r"\s*(@font-face \{.*?\}|<!--.*?-->)", "", svg, flags=re.DOTALL)
    return re.sub(r"[ \t]+\n", "\n", svg.replace("Fira Code,", "Menlo, Consolas, DejaVu Sans Mono,"))


if __name__ == "__main__":
    sys.stdout.buffer.write(draw().encode())
