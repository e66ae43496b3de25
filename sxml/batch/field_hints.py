"""Tell the user which fields of some records hold tagged text, as `--field` values to copy."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from sxml.batch.records.roles import is_prompt, role_of

_TAG = re.compile(r"</?([^\W\d][\w.:-]{0,40})(?:[ =][^<>\n]{0,200})?>")
_PROMPT_NAME = re.compile(r"prompt|question|instruction|system|input|query|request|params", re.I)
_MOST_LISTED = 8


def describe_fields(records: Sequence[object]) -> str:
    tagged: Counter[str] = Counter()
    length: Counter[str] = Counter()
    tags: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        for path, text in _strings(record):
            length[path] += len(text)
            if names := dict.fromkeys(_TAG.findall(text), 1):
                tagged[path] += 1
                tags[path].update(names)
    if not length:
        return "No field holds a text."
    lines = ["These fields hold tags:" if tagged else "No field holds tags. These hold the most text:"]
    ranked = [path for path, _ in (tagged or length).most_common()]
    for path in sorted(ranked, key=lambda path: bool(_PROMPT_NAME.search(path)))[:_MOST_LISTED]:
        notes = [" ".join(f"<{name}>" for name, _ in tags[path].most_common(4))] if tagged else []
        notes += ["may be the prompt"] if _PROMPT_NAME.search(path) else []
        value = path[2:] if re.fullmatch(r"\$\.\w+", path) else path
        lines.append(f"  --field {shlex.quote(value)}{'   # ' if notes else ''}{', '.join(notes)}")
    return "\n".join(lines)


def _strings(record: object) -> Iterator[tuple[str, str]]:
    """Every string outside the prompt's turns, with a path that has wildcards for list indexes."""
    from sxml.json import format_path

    waiting = [("$", record)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, str):
            yield path, value
        elif isinstance(value, dict):
            waiting += [(path + format_path((str(key),))[1:], item) for key, item in reversed(value.items())]
        elif isinstance(value, list):
            waiting += [(path + _item_step(item), item) for item in value if not is_prompt(item)]


def _item_step(item: object) -> str:
    role = role_of(item)
    is_plain = role and isinstance(item, dict) and item[role[0]] == role[1]
    return f"[{role[0]}={role[1]}]" if role and is_plain else "[*]"
