"""How often each tag is there, how long it is, and how the model breaks the format: `sxml stats`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any, Unpack

from sxml._events import Event, ParseResult
from sxml.batch._jsonl import encode
from sxml.batch._rows import parse_or_salvage
from sxml.batch._texts import Text, read_texts
from sxml.batch.layout import Layout, tag_names
from sxml.batch.pipeline import Options, prepare
from sxml.batch.sources import Files, Source
from sxml.batch.tally import Stats
from sxml.batch.workers import Job
from sxml.config import SxmlConfig
from sxml.errors import LimitError, SxmlError
from sxml.finish_reasons import is_cut

_CLOSER = re.compile(r"</(\w[\w.:-]{0,63})\s*>")
# An opener is believed without its closer only where a model would put one: `List<int>` is no tag.
_BARE_OPENER = re.compile(r"(?:^|>|\. )[ \t]*<(\w[\w.:-]{0,63})>", re.M)
_SAMPLE_TEXTS = 2000
_MOST_TAGS_FOUND = 12


def file_stats(
    files: Files, config: SxmlConfig | None = None, *, find_tags: bool = False, **options: Unpack[Options]
) -> Stats:
    """Count tags and errors. It finds the tags itself if `config` has none, or on `find_tags`."""
    layout, source = prepare(files, config, options)
    source.check()
    if layout.messages or (layout.config.legal_tags and not find_tags):
        return _count(layout, source)
    given = layout.config
    names = _sampled_tags(islice(source.preview(), _SAMPLE_TEXTS))
    stats = _count(_with_tags(layout, given, names), source)
    # A tag that starts late in the log takes a second pass, which a pipe does not allow.
    if (
        (late := _common(stats.other_tags, stats.texts, 0.01))
        and source.size
        and len(names) < _MOST_TAGS_FOUND
    ):
        layout, source = prepare(source.paths, config, options)
        stats = _count(_with_tags(layout, given, (names + late)[:_MOST_TAGS_FOUND]), source)
    return stats


def _sampled_tags(texts: Iterable[Text]) -> list[str]:
    closed: Counter[str] = Counter()
    opened: Counter[str] = Counter()
    count = 0
    for text in texts:
        count += 1
        closed.update(dict.fromkeys(_CLOSER.findall(text.text or ""), 1))
        opened.update(dict.fromkeys(_BARE_OPENER.findall(text.text or ""), 1))
    del opened["br"]
    return list(dict.fromkeys(_common(closed, count, 0.01) + _common(opened, count, 0.1)))[:_MOST_TAGS_FOUND]


def _common(seen: Counter[str], texts: int, share: float) -> list[str]:
    least = max(share * texts, 2 if texts > 20 else 1)
    return [name for name, count in seen.most_common(_MOST_TAGS_FOUND) if count >= least]


def _with_tags(layout: Layout, given: SxmlConfig, names: list[str]) -> Layout:
    fold = str.lower if given.ignore_case else str
    known = {fold(name) for name in tag_names(given.legal_tags or ())}
    new = {fold(name): name for name in reversed(names) if fold(name) not in known}
    layout.config = given.replace(
        legal_tags=[*(given.legal_tags or ()), *sorted(new.values(), key=names.index)]
    )
    return layout


def _count(layout: Layout, source: Source) -> Stats:
    stats = Stats(None if layout.messages else layout.config)
    for report in source.run(Job(partial(_count_block, layout))):
        stats.add(report)
    stats.notes = source.notes
    return stats


def _count_block(layout: Layout, records: list[Any], file: str, line: int) -> tuple[None, Stats]:
    stats = Stats()
    known = set(tag_names(layout.config.legal_tags or ()))
    for text in read_texts(records, line, layout.finder):
        stats.rows += 1
        if text.fault:
            stats.count_unreadable(text.fault.kind, file, text.line, text.fault.message)
        if (content := text.text) is None:
            continue
        if layout.messages:
            row, errors, stopper = layout.messages.read(text)
            _count_message(stats, row)
        else:
            events, stopper = parse_or_salvage(layout.config.parse, content, text.finish_reason)
            errors = [*events.errors]
            _count_tags(stats, events, errors, text, known)
            if text.native:
                stats.native.update(
                    name for name in ("reasoning", "calls", "refusal") if getattr(text.native, name)
                )
        stats.count_text(len(content), text.finish_reason)
        if stopper and not text.fault:
            stats.count_unreadable(stopper.kind, file, text.line, str(stopper))
        if errors:
            _count_errors(stats, errors, file, text.line, content)
    return None, stats


def _count_errors(stats: Stats, errors: list[SxmlError], file: str, line: int, content: str) -> None:
    firsts = {error.kind: error for error in reversed(errors) if not isinstance(error, LimitError)}
    stats.broken += bool(firsts)
    for kind, error in firsts.items():
        stats.count_format_error(kind, file, line, error, content)


def _count_tags(
    stats: Stats, events: ParseResult, errors: list[SxmlError], text: Text, known: set[str]
) -> None:
    content = text.text or ""
    by_tag: dict[str, list[Event]] = {}
    waiting = list(events)
    for event in waiting:
        if event.tag is not None:
            by_tag.setdefault(event.tag, []).append(event)
            waiting += event.children
    stats.untagged += not by_tag
    for name, elements in by_tag.items():
        whole = [element.content for element in elements if element.complete]
        counts = stats.count_part(name, list(map(len, whole)), len(elements) - len(whole))
        if whole and whole[0][:20].lstrip().startswith(('{"', "{\n", '[{"')):
            counts["json"] += 1
        last = elements[-1]
        if not last.complete and last.content_end == len(content) and not is_cut(text.finish_reason):
            counts["open_at_end"] += 1
    for name in dict.fromkeys(_CLOSER.findall(content)):
        if name not in known:
            stats.other_tags[name] += 1
    strays = (_CLOSER.match(content, error.offset or 0) for error in errors if error.kind == "stray_close")
    early = (
        one[1] for one in strays if one and (one[1] not in by_tag or one.end() <= by_tag[one[1]][0].start)
    )
    for name in known.intersection(early) if errors else ():
        stats.part(name).counts["no_opener"] += 1


def _count_message(stats: Stats, row: dict[str, Any]) -> None:
    """The parts of a message are counted as tags are. Tool calls go by their names."""
    for part in ("reasoning", "content"):
        if row[part]:
            is_last = part == "content" or not (row["content"] or row["tool_calls"] or row["invalid_calls"])
            cut = is_last and not row["complete"] and not row["invalid_calls"]
            stats.count_part(part, [] if cut else [len(row[part])], int(cut))
    for name in dict.fromkeys(call["name"] for call in row["tool_calls"] + row["invalid_calls"]):
        lengths = [len(encode(call["arguments"])) for call in row["tool_calls"] if call["name"] == name]
        stats.count_part(f"{name}()", lengths, sum(call["name"] == name for call in row["invalid_calls"]))
