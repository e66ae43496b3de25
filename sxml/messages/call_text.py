"""How a call's name and arguments are written as text, for providers and dialects alike."""

import json

ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")  # where a model's JSON call has its arguments
# A free-text tool's input is given as the arguments {"input": text}.
FREE_TEXT_START, FREE_TEXT_END = '{"input":"', '"}'


def qualified_name(name: str, namespace: str | None) -> str:
    """Join them, as in `crm.delete`. A namespace of "functions", or of the name itself, is left out."""
    return name if not name or namespace in (None, name, "functions") else f"{namespace}.{name}"


def arguments_text(arguments: object, *, spaced: bool = False) -> str:
    """Arguments as JSON text. A str is taken to be that already, and None gives ""."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False, separators=None if spaced else (",", ":"), default=str)


def json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def escaped(text: str) -> str:
    """`text` as it stands inside a JSON string."""
    return json.dumps(text, ensure_ascii=False)[1:-1]
