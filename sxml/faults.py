"""What the tag parser says about broken markup.

The engine notes a fault as a tuple and makes the exception only when someone asks, as most never are.
"""

from sxml.errors import ParseError

Fault = tuple[str, int, str, str]  # kind, offset, the tag it concerns, and a detail

MESSAGES = {
    "stray_close": "{tag} at offset {offset} closes no open element",
    "mismatched_close": "{tag} at offset {offset} comes while <{detail}> is still open",
    "reopened": "<{tag}> opens again at offset {offset} before it was closed",
    "ambiguous_close": "<{detail}> holds the opener of <{tag}> at offset {offset}: two may have merged",
    "unclosed": "<{tag}> at offset {offset} is never closed",
    "invalid_json": "<{tag}> at offset {offset} does not hold one JSON value: {detail}",
    "invalid_utf8": "the bytes at character offset {offset} are not UTF-8: {detail}",
}


def as_error(fault: Fault) -> ParseError:
    kind, offset, tag, detail = fault
    return ParseError(MESSAGES[kind].format(offset=offset, tag=tag, detail=detail), kind, offset)


def as_errors(faults: list[Fault | ParseError]) -> list[Fault | ParseError]:
    """Turn the notes at the end of the list into exceptions, in place."""
    for index in range(len(faults) - 1, -1, -1):
        fault = faults[index]
        if not isinstance(fault, tuple):
            break
        faults[index] = as_error(fault)
    return faults
