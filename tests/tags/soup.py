"""Random configs, and random texts made of whole and broken markup that suits them."""

from sxml import SxmlConfig, Tag
from tests.support import random_split

NAMES = ["a", "b", "c", "ab", "content", "type", "想"]
MARKERS = [("[A]", "[/A]"), ("$$", "$$"), ("<|x|>", "<|/x|>"), ("「", "」"), ("<!--", "-->"), ("[[", "[/A]")]
WIDTHS = [["x", "é"], ["x", "中", "ļ"], ["x", "é", "中", "🦔"]]  # The low byte of ļ is that of "<".
ATTRIBUTES = [" k=1", ' k="v"', " type='<b>'", " flag", "=save", ' content = "&lt;"', " ", ' k="', " k='"]
PUNCTUATION = ["<", ">", "</", "/>", "/", "=", '"', "'", "\\", '\\"', "{", "}", "&", ";", "\x07"]
BLANKS = [" ", "  ", "\n", "\n", "\r\n", "\r", "\t"]
PHRASES = ["`", "`", "``", "```", "\n```\n", "\n````x\n", "&amp;", "&#x4E2D;", "&l", '{"k": [1, "', '"]}']
VALUES = ['{"k": 1}', "[1, 2]", '"s"', '{"k": {"n": ["v", null]}}']


def drop(name, attrs, children):
    return None


def drop_if_odd(name, attrs, children):
    return None if len(children) % 2 else {"type": name, "content": "kept"}


def describe(name, attrs, children):
    return {"type": f"{name}!", "attrs": attrs, "parts": [child.to_tree() for child in children]}


def random_tag(rng, name, depth=0):
    options = {}

    def sometimes(chance, option, *choices):
        if rng.random() < chance:
            options[option] = rng.choice(choices)

    sometimes(0.6, "confirm_at", "open", "open", "close")
    sometimes(0.3, "body", "raw", "raw", "json")
    sometimes(0.3, "unclosed", "close", "mark" if options.get("confirm_at") == "open" else "text")
    sometimes(0.25, "trim", True, "newline")
    sometimes(0.15, "unescape", True)
    sometimes(0.2 if depth else 0, "repeats", True)
    sometimes(0.1 if depth == 0 else 0, "optional_open", True)
    if rng.random() < 0.15:
        options["open"], options["close"] = rng.choice(MARKERS)
    if "body" not in options and depth < 2 and rng.random() < 0.4:
        options["children"] = [
            child if rng.random() < 0.4 else random_tag(rng, child, depth + 1)
            for child in rng.sample(NAMES, rng.randint(0, 3))
        ]
    return Tag(name, **options)


def random_config(rng):
    """Any valid mix of the options of SxmlConfig and Tag."""
    while True:
        names = rng.sample(NAMES[:-1], rng.randint(1, 3)) + NAMES[-1:] * (rng.random() < 0.1)
        handled = rng.sample(names, rng.randint(1, len(names))) if rng.random() < 0.3 else []
        try:
            return SxmlConfig(
                [random_tag(rng, name) for name in names] if rng.random() < 0.85 else None,
                tag_char_pattern=rng.choice([r"[a-zA-Z0-9_\-.:]", r"\w", "[ab]"]),
                tag_handlers={name: rng.choice([drop, drop_if_odd, describe]) for name in handled},
                max_nesting_depth=rng.choice([0, 1, 1, 2, 50]),
                max_buffer_size=rng.randint(1, 60) if rng.random() < 0.2 else 2**20,
                max_size=rng.randint(1, 100) if rng.random() < 0.05 else 2**28,
                error_strategy=rng.choices(["lenient", "silent", "strict"], [7, 2, 1])[0],
                start_inside=rng.choice(names) if rng.random() < 0.15 else None,
                ignore_case=rng.random() < 0.2,
                skip_fences=rng.random() < 0.25,
            )
        except ValueError:  # two tags drew one marker, or a name does not fit the pattern
            continue


def all_tags(config):
    """Every Tag of a config, declared children included."""
    tags = list(config.legal_tags or ())
    for tag in tags:
        tags += [Tag(child) if isinstance(child, str) else child for child in tag.children or ()]
    return tags


def random_soup(rng, config=None):
    """A text of one str width. Given a config, most of its tags are that config's."""
    tags = [*(all_tags(config) if config else ()), *map(Tag, rng.sample(NAMES, 3))]
    letters = rng.choice(WIDTHS)

    def opener(tag):
        attributes = rng.choices(ATTRIBUTES, k=rng.choice([0, 0, 0, 1, 2]))
        return tag.open or f"<{tag.name}{''.join(attributes)}{rng.choice(['>'] * 7 + ['/>'])}"

    def closer(tag):
        return tag.close or f"</{tag.name}{rng.choice(['>'] * 7 + [' >'])}"

    def piece(depth, nearby):
        tag, roll = rng.choice(nearby if nearby and rng.random() < 0.8 else tags), rng.random()
        if roll < 0.25 and depth < 4:
            children = [Tag(child) if isinstance(child, str) else child for child in tag.children or ()]
            inside = [piece(depth + 1, children) for _ in range(rng.randint(0, 4))]
            if tag.body == "json" and rng.random() < 0.6:
                inside = [rng.choice(VALUES)]
            return opener(tag) + "".join(inside) + closer(tag)
        if roll < 0.5:
            marker = rng.choice([opener, closer])(tag)
            cut = marker[: rng.randrange(len(marker))]
            return rng.choice([marker, marker, marker, marker.upper(), f"`{marker}`", cut])
        if roll < 0.65:
            return "".join(rng.choices(letters, k=rng.choice([1, 1, 3, 40])))
        return rng.choice(rng.choice([BLANKS, PUNCTUATION, PHRASES]))

    return "".join(piece(0, config and config.legal_tags) for _ in range(rng.randint(0, 10)))


def random_chunks(rng, text):
    """Pieces of the text, as str or as UTF-8 bytes."""
    return random_split(text.encode() if rng.random() < 0.3 else text, rng, rng.choice([1, 3, 8, 60]))
