"""`Dialect`: one model family's markup, as data."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from typing import Any

from sxml.messages._assembler import Assembler
from sxml.messages.dialects._markup import MarkupReader, Role, Start, Table, Thought
from sxml.messages.dialects.audit import Audit
from sxml.messages.dialects.forms import Form
from sxml.messages.dialects.forms._section import opener_markers
from sxml.messages.dialects.forms._unmarked_calls import UnmarkedCalls
from sxml.syntax._markers import Context, Marker, Mentions

SHORTEST_CUT_MARKER = 4
# Models that were trained on several formats close a call in more than one.
FOREIGN_CLOSERS = tuple(
    f"</{name}{plural}>"
    for name in ("function", "function_call", "invoke", "tool", "tool_call", "tool_use")
    for plural in ("", "s")
)
SPECIAL_TOKEN = re.compile(r"<[|｜]|[|｜]>|\[/?INST\]|<seed:[be]os>|\]~b\]|<SPECIAL_\d+>")


@dataclass(frozen=True, eq=False)
class Dialect:
    """How a model writes reasoning and tool calls. docs/dialects.md describes each option."""

    name: str
    calls: Sequence[Form] = field(default=(), repr=False)
    _: KW_ONLY
    reasoning: Sequence[tuple[str, str]] = field(default=(("<think>", "</think>"),), repr=False)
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
            object.__setattr__(self, option, tuple(items))
        for pair in (*self.reasoning, *self.answer):
            if len(pair) != 2 or not all(isinstance(marker, str) and marker.strip() for marker in pair):
                raise ValueError(f"markers come in pairs such as ('<think>', '</think>'); got {pair!r}")
        if not isinstance(self.separator, str):
            raise TypeError(f"separator is a str, not {self.separator!r}")

    def __getstate__(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self)}

    def _reader(self, assembler: Assembler, prompt: str | None, thinking: bool | None) -> MarkupReader:
        table, thoughts = self._compiled
        if thinking is not None and not isinstance(thinking, bool):
            raise TypeError(f"thinking is True, False or None, not {thinking!r}")
        if prompt is None:
            if not thoughts or thinking is False:
                return table.reader(assembler, None, Start.OUTSIDE)
            if self.prompt_may_open_reasoning or (thinking and self.reasoning[0][0] == "<think>"):
                return table.reader(assembler, thoughts[0], Start.PROBABLY_INSIDE)
            return table.reader(assembler, None, Start.PROBABLY_OUTSIDE)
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
        framing = [*self.ignore, *(marker for pair in self.answer for marker in pair)]
        ignored = _markers(framing, Role.DROP)
        answers = _markers((opener for opener, _ in self.answer), Role.END_REASONING)

        # A stop token in the middle of prose is only a word about one.
        table.stops = Context(_markers(self.stop), mentions=Mentions.NEVER)
        stops = _markers(self.stop, Role.STOP)
        after_stop = Context([*stops, *leads])
        for marker in stops:
            marker.follow, marker.may_end_input = after_stop, True

        draft_ends = [*call_ends, *_markers(framing, Role.END_CALL), *answers]
        thoughts = [_thought(*pair, openers, draft_ends, [*stops, *answers]) for pair in self.reasoning]
        begins = [
            Marker(pair[0], action=thought) for pair, thought in zip(self.reasoning, thoughts, strict=True)
        ]
        ends = _markers(
            (closer for _, closer in self.reasoning if closer not in self.stop), Role.END_REASONING
        )
        table.first_thought = thoughts[0] if thoughts else None

        table.start = Context(
            [
                *_markers(FOREIGN_CLOSERS, Role.STRAY),
                *_markers((closer for _, closer in self.reasoning), Role.DROP),
                *ends,
                *call_ends,
                *ignored,
                *openers,
                *opener_markers([*self.calls, UnmarkedCalls()], leads=True),
                *begins,
            ]
        )
        table.content = Context(
            [*ends, *(m for m in begins if m.literal in self.anywhere), *ignored, *stops, *openers],
            skip_fences=self.skip_fences,
            marker_ends_fence=True,
            mentions=Mentions.AFTER_TICK,
        )
        bare_stops, bare_ends = _markers(self.stop), _markers(marker.literal for marker in call_ends)
        for marker in bare_stops:
            marker.closes = marker.literal
        table.boundaries = Context([*bare_ends, *bare_stops, *openers], mentions=Mentions.NEVER)
        table.assumed_reasoning = Context([*ignored, *openers, *leads, *begins])
        table.openers = tuple(marker.literal for marker in openers)
        table.reasoning_openers = tuple(opener for opener, _ in self.reasoning)
        table.anywhere, table.stop_tokens, table.audit = tuple(self.anywhere), tuple(self.stop), Audit(self)
        table.stops_for_tools = tuple(self.stop_for_tools)
        literals = {
            marker.literal for marker in (*openers, *begins, *ignored) if not marker.literal[0].isalpha()
        }
        table.cut_markers = tuple(
            {text[:n] for text in literals for n in range(SHORTEST_CUT_MARKER, len(text))}
        )
        return table, thoughts


def _markers(literals: Iterable[str], role: Role | None = None) -> list[Marker]:
    return [Marker(literal, action=role) for literal in literals]


def _thought(
    opener: str, closer: str, openers: list[Marker], call_ends: list[Marker], exits: list[Marker]
) -> Thought:
    ending = Marker(closer, action=Role.END_REASONING)
    drafts = [Marker(marker.literal, action=marker.action) for marker in openers]
    for marker in drafts:  # so that a bare mention holds nothing back
        if all(form.follows for form in marker.action):
            marker.follow = Context(_markers(first for form in marker.action for first in form.follows))
    inside, in_draft = Context([ending, *exits, *drafts]), Context([*call_ends, *openers, ending])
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
