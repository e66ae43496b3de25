"""The oracle for repair: a value written sloppily among prose, cut or damaged, must not change."""

import json

from sxml import SxmlError, parse_json
from sxml.json.repair import read_json

TEXTS = [
    "",
    "Oslo",
    "two words",
    "a, b: c",
    "{x}",
    "[1]",
    "it's",
    'say "hi"',
    "a\nb",
    "```",
    "// no",
    "é上🦔",
]
TEXTS += ['{"v": 0}', "</think>", "C:\\Users\\new\\table.txt", "\\alpha + \\frac{1}{2}", "x\ty", "(1, 2)"]
SCALARS = [True, False, None, 0, -7, 2.5, 10**20]
SPACES = ["", " ", " ", "\n  ", "\xa0", "\u200b", " /* } */ ", " // ]\n"]
EXAMPLE = '{"v": "example"}'
SETTINGS = [
    ("", ""),
    ("Sure [1]: ", " Done."),
    (f"Shaped like `{EXAMPLE}`:\n", "\nAn empty one would be {}."),
    (f"{EXAMPLE}\nOr rather:\n```json\n", "\n```\nSee [2]."),
    (f"[THINK]```json\n{EXAMPLE}\n```[/THINK]", ""),
    ('On [0, 1), lines begin with "W, ["\n\n', "\n"),
]


def random_object(rng, depth=2):
    keys = rng.sample(["v", "name", "a_1", "two words"], rng.randint(1, 3))
    return {key: _random_value(rng, depth) for key in keys}


def _random_value(rng, depth):
    match rng.randrange(4 if depth else 2):
        case 0:
            return rng.choice(SCALARS)
        case 1:
            return rng.choice(TEXTS)
        case 2:
            return [_random_value(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    return random_object(rng, depth - 1)


def tokens_of(value, rng):
    if isinstance(value, str):
        return [_written(value, rng)]
    if not isinstance(value, dict | list):
        return [rng.choice([json.dumps, repr])(value)]
    is_tuple = isinstance(value, list) and len(value) > 1 and rng.random() < 0.2
    opener, closer = "{}" if isinstance(value, dict) else "()" if is_tuple else "[]"
    tokens = [opener]
    for position, item in enumerate(value):
        if position:
            tokens.append("," if is_tuple or isinstance(item, list) else rng.choice([",", ",", ",", "\n"]))
        if isinstance(value, dict):
            tokens += [rng.choice([json.dumps, repr, str])(item), ":"]
            item = value[item]
        tokens += tokens_of(item, rng)
    return [*tokens, *([","] if value and rng.random() < 0.2 else []), closer]


def _written(text, rng):
    spellings = [json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text)]
    if '"' not in text:
        spellings += [f'"{text}"', f'"""{text}"""', f"“{text}”"]
    return rng.choice(spellings)


def check_written_value(rng):
    value, (before, after) = random_object(rng), rng.choice(SETTINGS)
    spaces = rng.choice([[""], [" "], SPACES])
    tokens = tokens_of(value, rng)
    pieces = [*(token + rng.choice(spaces) for token in tokens[:-1]), tokens[-1]]
    written = "".join(pieces)
    assert repr(parse_json(before + written + after)) == repr(value), before + written + after
    assert repr(read_json(written)[0]) == repr(value), written

    cut = before + written[: rng.randrange(1, len(written))]
    assert _read(cut) is None, cut

    # Left out is damage that could give another sloppy text: to a quote or a comma, a second inner brace,
    # or any where comments hold brackets.
    if spaces is SPACES:
        return
    spot = rng.choice([index for index, token in enumerate(tokens) if token in list("{}[]:") and index])
    damage = {":": ["?", ";", "= "], "}": ["", "]"]}.get(tokens[spot], ["", pieces[spot] * 2])
    pieces[spot] = rng.choice(damage)
    damaged = before + "".join(pieces) + after
    assert _read(damaged) in (None, repr(value)), damaged


def _read(text):
    try:
        return repr(parse_json(text))
    except SxmlError:
        return None
