"""`Dialect`: one model family's markup, as data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, field

from sxml.base.reasoning import THINK
from sxml.messages.dialects.forms import Form
from sxml.messages.dialects.frozen import frozen


@frozen
class Dialect:
    """How a model writes reasoning and tool calls. docs/dialects.md describes each option."""

    name: str
    calls: Sequence[Form] = field(default=(), repr=False)
    _: KW_ONLY
    reasoning: Sequence[tuple[str, str]] = field(default=(THINK,), repr=False)
    answer: Sequence[tuple[str, str]] = field(default=(), repr=False)
    anywhere: Sequence[str] = field(default=(), repr=False)
    stop: Sequence[str] = field(default=(), repr=False)
    stop_for_tools: Sequence[str] = field(default=(), repr=False)
    ignore: Sequence[str] = field(default=(), repr=False)
    separator: str = field(default="", repr=False)
    trim_before_calls: bool = field(default=True, repr=False)
    skip_fences: bool = field(default=True, repr=False)
    prompt_may_open_reasoning: bool = False

    def __post_init__(self) -> None:
        for option, kind, example in (
            ("calls", Form, "[JsonCalls('<tool_call>', '</tool_call>')]"),
            ("reasoning", tuple | list, "[('<think>', '</think>')]"),
            ("answer", tuple | list, "[('<answer>', '</answer>')]"),
            ("anywhere", str, "['[THINK]', '[/THINK]']"),
            ("stop", str, "['<|im_end|>']"),
            ("stop_for_tools", str, "['<|call|>']"),
            ("ignore", str, "['<|python_end|>']"),
        ):
            items = getattr(self, option)
            if not isinstance(items, list | tuple) or not all(isinstance(i, kind) and i for i in items):
                raise TypeError(f"{option} takes a list, such as {option}={example}; got {items!r}")
            vars(self)[option] = tuple(tuple(item) if isinstance(item, list) else item for item in items)
        for pair in (*self.reasoning, *self.answer):
            if len(pair) != 2 or not all(isinstance(marker, str) and marker.strip() for marker in pair):
                raise ValueError(f"markers come in pairs such as ('<think>', '</think>'); got {pair!r}")
        if not isinstance(self.separator, str):
            raise TypeError(f"separator is a str, not {self.separator!r}")
