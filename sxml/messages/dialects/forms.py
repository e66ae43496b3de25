"""The ways in which models write tool calls, as data.

A form names its markers and writes its canonical spelling. Its reader, in `readers/`, takes that spelling
and the slips that models make in it. White space between markers matters only to `write`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from functools import cached_property
from typing import Any, Literal, NamedTuple

from sxml.base.checks import check_choice
from sxml.messages.dialects.frozen import frozen
from sxml.messages.dialects.opener import Opener, check_marker

Arguments = Mapping[str, Any]
Call = tuple[str, Arguments]


class Markers(NamedTuple):
    """A form's markers, by where they stand."""

    starts: tuple[str, ...] = ()  # open a call anywhere in the content
    leads: tuple[str, ...] = ()  # open one only where a message starts, or right after other markup
    follows: tuple[str, ...] = ()  # one of these comes right after an opener; with none, anything may
    inner: tuple[str, ...] = ()  # stand between a call's opener and its closer
    ends: tuple[str, ...] = ()  # close a call
    around_values: tuple[tuple[str, str], ...] = ()  # the pairs around a value that is not escaped


class Form:
    """One way of writing calls. A subclass gives `markers`, and either `write` or `write_call`."""

    gap = ""  # the white space between its markers
    interrupts = False  # inside reasoning, its opener ends the reasoning, and is not a draft of a call

    @cached_property
    def markers(self) -> Markers:
        return Markers()

    def write(self, calls: Sequence[Call]) -> str:
        return self.gap.join(self.write_call(*call, index) for index, call in enumerate(calls))

    def write_call(self, name: str, arguments: Arguments, index: int) -> str:
        return self.write([(name, arguments)])


@frozen
class TaggedCalls(Form):
    """`call`, then `parameter`, a value and `parameter_end` for each argument, then `call_end`.

    `trim="newline"` removes one line break from each end of a value, and `"paired"` does so only if the
    value starts with one. `value_start` is a marker between the parameter's opener and its value.
    `outer_end` is the enclosing section's closer, for models that skip `call_end`; or `call_end` itself, if
    the call's own markers are its wrapper.
    """

    call: Opener
    call_end: str
    parameter: Opener
    parameter_end: str
    _: KW_ONLY
    trim: Literal[False, "newline", "paired"] = False
    value_start: str | None = None
    outer_end: str | None = None
    gap: str = "\n"

    def __post_init__(self) -> None:
        _check(
            self, openers="call parameter", markers="call_end parameter_end", optional="value_start outer_end"
        )
        if self.parameter.end is None:
            raise ValueError("a parameter's Opener needs its end, as in Opener('<parameter=', '>')")
        check_choice("trim", self.trim, False, "newline", "paired")

    @cached_property
    def markers(self) -> Markers:
        return Markers(
            starts=(self.call.start,),
            inner=_given(self.parameter.start, self.parameter.end, self.value_start, self.parameter_end),
            ends=(self.call_end,),
            around_values=((self.value_start or self.parameter.start, self.parameter_end),),
        )

    def write_call(self, name: str, arguments: Arguments, index: int) -> str:
        frame = "\n" if self.trim else ""
        value_start = self.gap + self.value_start if self.value_start else ""
        parameters = [
            f"{self.parameter.write(key, value=value)}{value_start}{frame}"
            f"{value if isinstance(value, str) else _json(value)}{frame}{self.parameter_end}"
            for key, value in arguments.items()
        ]
        return self.gap.join([self.call.write(name, index), *parameters, self.call_end])


@frozen
class JsonCalls(Form):
    """`start`, one JSON object for each call, and `end` if the format has a closer.

    With no `start`, an object counts only where the message starts, and only once it proves to be a call.
    `layout` is how several calls are written: "each" with its own markers, in one "array", or as its "items".
    """

    start: str | None = None
    end: str | None = None
    _: KW_ONLY
    arguments_key: str = "arguments"
    layout: Literal["each", "array", "items"] = "each"
    gap: str = ""

    def __post_init__(self) -> None:
        _check(self, optional="start end")
        check_choice("layout", self.layout, "each", "array", "items")

    @cached_property
    def markers(self) -> Markers:
        if self.start:
            return Markers(starts=(self.start,), follows=("{", "[", "```"), ends=_given(self.end))
        return Markers(leads=("{", "[", ";"), ends=_given(self.end))

    def write(self, calls: Sequence[Call]) -> str:
        bodies = [_json({"name": name, self.arguments_key: arguments}) for name, arguments in calls]
        if self.layout != "each":
            bodies = [("[{}]" if self.layout == "array" else "{}").format(", ".join(bodies))]
        between = self.gap if self.start else "; "
        return between.join(self.gap.join(_given(self.start, body, self.end)) for body in bodies)


@frozen
class NamedJsonCalls(Form):
    """An opener that holds the name, the arguments as JSON, and `end` if the format has a closer."""

    opener: Opener
    end: str | None = None

    def __post_init__(self) -> None:
        _check(self, openers="opener", optional="end")

    @cached_property
    def markers(self) -> Markers:
        return Markers(starts=(self.opener.start,), inner=_given(self.opener.end), ends=_given(self.end))

    def write_call(self, name: str, arguments: Arguments, index: int) -> str:
        return self.opener.write(name, index) + _json(arguments) + (self.end or "")


@frozen
class PythonCalls(Form):
    """A list of calls, or after `start` also a single one. With no `start`, only where the message starts."""

    start: str | None = None

    def __post_init__(self) -> None:
        _check(self, optional="start")

    @cached_property
    def markers(self) -> Markers:
        return Markers(starts=(self.start,)) if self.start else Markers(leads=("[",))

    def write(self, calls: Sequence[Call]) -> str:
        written = (
            f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
            for name, arguments in calls
        )
        return f"{self.start or ''}[{', '.join(written)}]"


@frozen
class BraceCalls(Form):
    """An opener that holds the name, an object with bare keys and strings between `quote`s, and `end`."""

    opener: Opener
    end: str
    quote: str

    def __post_init__(self) -> None:
        _check(self, openers="opener", markers="end quote")

    @cached_property
    def markers(self) -> Markers:
        return Markers(
            starts=(self.opener.start,),
            inner=(self.quote,),
            ends=(self.end,),
            around_values=((self.quote, self.quote),),
        )

    def write_call(self, name: str, arguments: Arguments, index: int) -> str:
        return self.opener.write(name, index) + self._literal(arguments) + self.end

    def _literal(self, value: Any) -> str:
        if isinstance(value, Mapping):
            return "{" + ",".join(f"{key}:{self._literal(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ",".join(map(self._literal, value)) + "]"
        return self.quote + value + self.quote if isinstance(value, str) else _json(value)


@frozen
class HarmonyMessages(Form):
    """The messages of one turn in OpenAI's harmony format."""

    interrupts = True

    @cached_property
    def markers(self) -> Markers:
        heads = ("final<|message|>", "final <|constrain|>", "commentary<|message|>", "commentary to=")
        return Markers(
            starts=("<|start|>assistant", *(f"<|channel|>{head}" for head in (*heads, "analysis to="))),
            leads=("<|start|>", "<|channel|>", "<|constrain|>", "to=", "assistant<|channel|>"),
        )

    def write_call(self, name: str, arguments: Arguments, index: int) -> str:
        header = f"<|start|>assistant to=functions.{name}<|channel|>commentary json"
        return f"{header}<|message|>{_json(arguments)}<|call|>"


@frozen
class UnmarkedCalls(Form):
    """A reply that is only the JSON of calls to declared tools. Every dialect reads it."""

    @cached_property
    def markers(self) -> Markers:
        return Markers(leads=("{", "[", "```"))

    def write(self, calls: Sequence[Call]) -> str:
        return JsonCalls(layout="array").write(calls)


@frozen
class Section(Form):
    """`start`, any number of calls in the given forms, and `end`. The first form is the canonical one.

    With `each`, every call is written in a section of its own.
    """

    start: str
    end: str
    calls: tuple[Form, ...]
    each: bool
    gap: str

    def __init__(self, start: str, end: str, *calls: Form, each: bool = False) -> None:
        if not calls or not all(isinstance(form, Form) for form in calls):
            raise TypeError("a Section takes its start, its end, and the forms of the calls inside it")
        vars(self).update(start=start, end=end, calls=calls, each=each, gap=calls[0].gap)
        _check(self, markers="start end")

    @cached_property
    def markers(self) -> Markers:
        calls = [form.markers for form in self.calls]
        return Markers(
            starts=(self.start,),
            follows=(self.end, *(opener for call in calls for opener in call.starts)),
            inner=tuple(marker for call in calls for marker in (*call.starts, *call.inner)),
            ends=(self.end, *(closer for call in calls for closer in call.ends)),
            around_values=tuple(pair for call in calls for pair in call.around_values),
        )

    def write(self, calls: Sequence[Call]) -> str:
        groups = [[call] for call in calls] if self.each else [calls]
        return self.gap.join(self.gap.join([self.start, self.calls[0].write(g), self.end]) for g in groups)


def _check(form: Form, openers: str = "", markers: str = "", optional: str = "") -> None:
    """Each argument names fields of the form, with spaces between them."""
    for name in openers.split():
        if not isinstance(opener := getattr(form, name), Opener):
            raise TypeError(f"{name} is an Opener, such as Opener('<function=', '>'), not {opener!r}")
    for name in markers.split() + [name for name in optional.split() if getattr(form, name) is not None]:
        check_marker(name, getattr(form, name))


def _given(*markers: str | None) -> tuple[str, ...]:
    return tuple(filter(None, markers))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
