"""Tell markup that a reply talks about, in a sentence or as code, from markup that it means."""

import re
from itertools import pairwise

from sxml.base.patterns import pattern

_CODE = pattern(
    r"`(?:(?<![^\n ]`)(?P<ticks>``++)[^`\n]*+\n(?P<body>.*?)(?:(?P<closer>(?<!`)`(?P=ticks)`*+[ \t]*+$)|\Z)"
    r"|(?<!``)(?:<[^`]*+|[^`\n]++)`|`*+)",
    re.DOTALL | re.MULTILINE,
)
_ENDS_IN_WORDS = pattern(r"""[^\W_][^\n<>{}]{0,3}[ (]["'*(]*\Z""")
_STARTS_WITH_WORDS = pattern(r"""["'*)]*+(?:[.,;:!?](?:\s|\Z)|[ \t]++[^\W_]|[^\x00-\x7f])""")


def without_examples(content: str) -> str:
    """Overwrite code spans and closed fences with x, except JSON, and code that is the whole reply."""
    whole = (len(content) - len(content.lstrip()), len(content.rstrip()))

    def overwritten(code: re.Match[str]) -> str:
        is_fence = code["ticks"] is not None
        if is_fence and (code["closer"] is None or code["body"].lstrip().startswith(("{", "["))):
            return code[0]
        is_all = code.start() == whole[0] and code.end() >= whole[1]
        return code[0] if is_all or not code[0].strip("`") else "x" * len(code[0])

    return _CODE.sub(overwritten, content)


def follows_words(text: str, at: int) -> bool:
    before = text[max(at - 8, 0) : at]
    return _ENDS_IN_WORDS.search(before) is not None or (before[-1:].isalpha() and not before[-1].isascii())


def are_mentions(text: str, line: list[re.Match[str]]) -> bool:
    """Whether the markers of one line are words in a sentence."""
    start, end = line[0].start(), line[-1].end()
    if not _STARTS_WITH_WORDS.match(text, end):
        return len(line) == 1 and text[end : end + 1] in "\n" and follows_words(text, start)
    first_end = next((a.end() for a, b in pairwise(line) if a.end() < b.start()), end)
    starts_sentence = start == 0 or text[start - 1] in "\n \"'*("
    return follows_words(text, start) or (starts_sentence and bool(_STARTS_WITH_WORDS.match(text, first_end)))
