"""The oracle of "no guess": write calls whose values quote their own markup, and read them back."""

import random
import re
from functools import cache
from typing import NamedTuple

from sxml import ListSink, SxmlConfig, SxmlParser, Tag
from tests.tags.soup import random_chunks

WORDS = ["x", "a < b", "\n", " ", "中", "Use:\n", '"', "<b>", "</i>"]


class Form(NamedTuple):
    """How one kind of call is declared and written. `fields` maps each child's opener to its closer."""

    tag: Tag
    opener: str
    closer: str
    fields: dict[str, str]
    raw_closers: tuple[str, ...]

    def write(self, call):
        children = "".join(f"{opener}{value}{self.fields[opener]}" for opener, value in call)
        return f"{self.opener}{children}{self.closer}"

    def is_raw(self, opener):
        return self.fields[opener] in self.raw_closers


def _raw(name, **options):
    return Tag(name, body="raw", **options)


FORMS = [
    Form(
        Tag("write", children=["path", _raw("content")]),
        "<write>",
        "</write>",
        {"<path>": "</path>", "<content>": "</content>"},
        ("</content>",),
    ),
    Form(
        Tag("edit", children=[_raw("old"), _raw("new")]),
        "<edit>",
        "</edit>",
        {"<old>": "</old>", "<new>": "</new>"},
        ("</old>", "</new>"),
    ),
    Form(
        Tag("function", children=[_raw("parameter")]),
        "<function=f>",
        "</function>",
        {"<parameter=a>": "</parameter>", "<parameter=b>": "</parameter>"},
        ("</parameter>",),
    ),
    Form(
        Tag("run", open="[RUN]", close="[/RUN]", children=["cwd", _raw("code", open="[C]", close="[/C]")]),
        "[RUN]",
        "[/RUN]",
        {"<cwd>": "</cwd>", "[C]": "[/C]"},
        ("[/C]",),
    ),
]


@cache
def _config(tag, confirm_at):
    return SxmlConfig([tag.replace(confirm_at=confirm_at)])


def random_call(rng, form, is_balanced, depth=0):
    """Each child at most once, as `(opener, value)`."""
    openers = rng.sample(list(form.fields), rng.choice([1, 2, 2]))
    return [
        (opener, _random_value(rng, form, is_balanced, depth) if form.is_raw(opener) else "p")
        for opener in openers
    ]


def _random_value(rng, form, is_balanced, depth):
    def piece():
        roll = rng.random()
        if roll < 0.4 or depth > 1:
            return rng.choice(WORDS)
        quoted = form.write(random_call(rng, form, is_balanced, depth + 1))
        if is_balanced or roll < 0.5:
            return rng.choice([quoted, quoted[len(form.opener) : -len(form.closer)]])
        parts = re.split(r"(?=[<\[])", quoted)
        start = rng.randrange(len(parts))
        return "".join(parts[start : start + rng.choice([1, 1, 2, 3])])

    return "".join(piece() for _ in range(rng.randint(0, 3)))


def check_calls(rng: random.Random):
    """Balanced values are read exactly. Otherwise a complete call is a written one, or might have been."""
    form, is_balanced = rng.choice(FORMS), rng.random() < 0.4
    calls = [random_call(rng, form, is_balanced) for _ in range(rng.randint(1, 3))]
    whole = "".join(form.write(call) + rng.choice(["", "\n", " Next: "]) for call in calls)
    text, harm = whole, rng.choice(["none", "cut", "cut", "lose a marker"])
    if harm == "cut":
        text = whole[: rng.randrange(len(whole))]
    elif harm != "none":
        start, end = rng.choice([found.span() for found in re.finditer(r"<[^ <]+?>|\[.+?\]", whole)])
        text = whole[:start] + whole[end:]

    config = _config(form.tag, rng.choice(["open", "close"]))
    reason = rng.choice([None, "length" if harm == "cut" else "stop"])
    events, parser = config.parse(text, reason), SxmlParser(config, sink=(sink := ListSink()))
    for chunk in random_chunks(rng, text):
        parser.write(chunk)
    parser.end(reason)
    assert [event.to_tree() for event in sink.events] == [event.to_tree() for event in events], text
    assert list(map(str, parser.errors)) == list(map(str, events.errors)), text

    elements = [event for event in events if not event.is_text]
    good = [(event, _read(text, event)) for event in elements if event.complete]
    assert events.errors or len(good) == len(elements), text
    if is_balanced and harm != "lose a marker":
        ended = len(calls) if harm == "none" else len(good)
        assert [call for _, call in good] == calls[:ended], text
    for event, call in good:
        assert call in calls or _is_another_intent(form, call, text, event), (text, call)


def _read(text, event):
    return [(text[child.start : child.content_start], child.content) for child in event.children]


def _is_another_intent(form, call, text, event):
    """Whether this call, and then prose, would have been written just so."""
    raw_openers = [opener for opener, _ in call if form.is_raw(opener)]
    closers = "|".join(re.escape(form.fields[opener]) for opener in raw_openers) or "(?!)"
    followers = "|".join(map(re.escape, [*form.fields, form.opener, form.closer]))
    prose = text[event.end :].partition(form.opener)[0]
    return (
        len(set(raw_openers)) == len(raw_openers)
        and not re.search(closers, event.content)
        and not re.search(rf"(?:{closers})\s*(?:{followers})", prose)
    )
