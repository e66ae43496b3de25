"""`Dialect`: one model family's markup, as data."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from typing import Any

from sxml.messages._assembler import Assembler
from sxml.messages.dialects._markup import MarkupReader, Role, Start, Table, Thought
from sxml.messages.dialects.forms import Form
from sxml.messages.dialects.forms._section import opener_markers
from sxml.syntax._markers import Context, Marker, Mentions

SHORTEST_CUT_MARKER = 4
SPECIAL_TOKEN = re.compile(r"<[|｜]|[|｜]>|\[/?INST\]|<seed:[be]os>|\]~b\]|<SPECIAL_\d+>")


@dataclass(frozen=True, eq=False)
class Dialect:
    """How a model writes reasoning and tool calls. docs/dialects.md describes each option."""

    name: str
    calls: Sequence[Form] = field(default=(), repr=False)
    _: KW_ONLY
    reasoning: Sequence[tuple[str, str]] = field(default=(("<think>", "</think>"),), repr=False)
    anywhere: Sequence[str] = field(default=(), repr=False)
    stop: Sequence[str] = field(default=(), repr=False)
    ignore: Sequence[str] = field(default=(), repr=False)
    separator: str = field(default="", repr=False)
    trim_before_calls: bool = field(default=True, repr=False)
    skip_fences: bool = field(default=True, repr=False)
    prompt_may_open_reasoning: bool = False

    def __post_init__(self) -> None:
        for option, kind, example in (
            ("calls", Form, "[JsonCalls('<tool_call>', '</tool_call>')]"),
            ("reasoning", tuple | list, "[('<think>', '</think>')]"),
            ("anywhere", str, "['[THINK]', '[/THINK]']"),
            ("stop", str, "['<|im_end|>']"),
            ("ignore", str, "['<|python_end|>']"),
        ):
            items = getattr(self, option)
            if not isinstance(items, list | tuple) or not all(isinstance(i, kind) and i for i in items):
                raise TypeError(f"{option} takes a list, such as {option}={example}; got {items!r}")
            object.__setattr__(self, option, tuple(items))
        for pair in self.reasoning:
            if len(pair) != 2 or not all(isinstance(marker, str) and marker.strip() for marker in pair):
                raise ValueError(f"reasoning takes pairs such as ('<think>', '</think>'); got {pair!r}")
        if not isinstance(self.separator, str):
            raise TypeError(f"separator is a str, not {self.separator!r}")

    def __getstate__(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self)}

    def _reader(
        self, assembler: Assembler, prompt: str | None, thinking: bool | None, *, whole_text: bool = False
    ) -> MarkupReader:
        table, thoughts = self._compiled
        if prompt is None and thinking is not None:
            prompt = self.reasoning[0][0] if thinking and thoughts and self.prompt_may_open_reasoning else ""
        if prompt is None:
            if thoughts and self.prompt_may_open_reasoning:
                return table.reader(assembler, None, Start.PROBABLY_INSIDE)
            may_show = whole_text and thoughts
            return table.reader(assembler, None, Start.PROBABLY_OUTSIDE if may_show else Start.OUTSIDE)
        if not isinstance(prompt, str):
            raise TypeError(f"prompt is the rendered prompt or its tail, a str, not {type(prompt).__name__}")
        for (opener, closer), thought in zip(self.reasoning, thoughts, strict=True):
            if _leaves_open(prompt, opener, closer):
                return table.reader(assembler, thought, Start.INSIDE)
        return table.reader(assembler, None, Start.OUTSIDE)

    @cached_property
    def _compiled(self) -> tuple[Table, list[Thought]]:
        table = Table()
        table.trims_content, table.separator = self.trim_before_calls, self.separator
        openers, leads = opener_markers(self.calls), opener_markers(self.calls, leads=True)
        call_ends = _markers((end for form in self.calls for end in form.ends), Role.END_CALL)
        ignored = _markers(self.ignore, Role.DROP)

        # A stop token in the middle of prose is only a word about one.
        table.stops = Context(_markers(self.stop), mentions=Mentions.NEVER)
        stops = _markers(self.stop, Role.STOP)
        after_stop = Context([*stops, *leads])
        for marker in stops:
            marker.follow, marker.may_end_input = after_stop, True

        draft_ends = [*call_ends, *_markers(self.ignore, Role.END_CALL)]
        thoughts = [_thought(*pair, openers, draft_ends, stops) for pair in self.reasoning]
        begins, ends = [], []
        for (opener, closer), thought in zip(self.reasoning, thoughts, strict=True):
            begins.append(Marker(opener, action=thought))
            if closer not in self.stop:
                ends.append(Marker(closer, action=thought))
                ends[-1].closes = closer
        table.first_thought = thoughts[0] if thoughts else None
        stray = _markers((closer for _, closer in self.reasoning), Role.DROP)

        table.start = Context([*stray, *call_ends, *ignored, *openers, *leads, *begins])
        table.content = Context(
            [*(m for m in (*stray, *begins) if m.literal in self.anywhere), *ignored, *stops, *openers],
            skip_fences=self.skip_fences,
            marker_ends_fence=True,
            mentions=Mentions.AFTER_TICK,
        )
        bare_stops, bare_ends = _markers(self.stop), _markers(marker.literal for marker in call_ends)
        for marker in bare_stops:
            marker.closes = marker.literal
        table.boundaries = Context([*bare_ends, *bare_stops, *openers], mentions=Mentions.NEVER)
        outside = [*ignored, *_markers(marker.literal for marker in leads), *begins]
        table.undecided = Context([*ends[::-1], *openers, *outside])
        literals = {marker.literal for marker in (*openers, *begins, *ignored)}
        table.cut_markers = tuple(
            {text[:n] for text in literals for n in range(SHORTEST_CUT_MARKER, len(text))}
        )
        return table, thoughts


def _markers(literals: Iterable[str], role: Role | None = None) -> list[Marker]:
    return [Marker(literal, action=role) for literal in literals]


def _thought(
    opener: str, closer: str, openers: list[Marker], call_ends: list[Marker], stops: list[Marker]
) -> Thought:
    ending = Marker(closer, action=Role.END_REASONING)
    drafts = [Marker(marker.literal, action=marker.action) for marker in openers]
    for marker in drafts:  # so that a bare mention holds nothing back
        if all(form.follows for form in marker.action):
            marker.follow = Context(_markers(first for form in marker.action for first in form.follows))
    inside, in_draft = Context([ending, *stops, *drafts]), Context([*call_ends, *openers, ending])
    return Thought(closer, Context([Marker(opener)]), inside, in_draft)


def _leaves_open(prompt: str, opener: str, closer: str) -> bool:
    """Whether the prompt ends inside reasoning, perhaps prefilled. A user's mention does not count."""
    at = prompt.rfind(opener)
    if at < 0:
        return False
    tail = prompt[at + len(opener) :]
    if not tail.strip():
        return True
    is_in_turn = not prompt[:at].strip() or SPECIAL_TOKEN.search(prompt, max(at - 40, 0), at + len(opener))
    return bool(is_in_turn) and closer not in tail and not SPECIAL_TOKEN.search(tail)
