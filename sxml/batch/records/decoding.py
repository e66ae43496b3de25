"""Decode the JSON of one record."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypedDict

from msgspec.json import Decoder

from sxml.batch.records.faults import TOO_DEEP, RecordFault, invalid_utf8


@lru_cache(maxsize=16)
def strict_decoder(keys: frozenset[str] | None) -> Callable[[bytes], Any]:
    """The quick way: standard JSON only, and no objects built for the top-level keys that nobody needs."""
    # msgspec does not recognise a key that was written with escapes, as "\u00e9" often is.
    if keys is None or not all(re.fullmatch(r"[\w .$*=\[\]-]*", key, re.ASCII) for key in keys):
        return Decoder().decode
    make_type: Any = TypedDict
    return Decoder(make_type("Record", dict.fromkeys(keys, Any), total=False)).decode


def decode_leniently(data: bytes) -> Any:
    """For what the quick way refuses. Python writes NaN and lone surrogates, so logs have them."""
    import json

    try:
        text, damaged = data.decode(), False
    except UnicodeDecodeError:
        text, damaged = data.decode(errors="replace"), True
    try:
        # Joined files leave a BOM in the middle.
        record = json.loads(text.removeprefix("\ufeff"), parse_int=_integer)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if error.msg == "Extra data" and "\r" in text[: error.pos]:
            return RecordFault("bad_json", "the lines end in a lone CR; save the file with LF or CRLF")
        return RecordFault("bad_json", f"the record is not JSON: {cause} at character {error.pos + 1}")
    except RecursionError:
        return TOO_DEEP
    return invalid_utf8(record) if damaged else record


def _integer(digits: str) -> int | str:
    try:
        return int(digits)
    except ValueError:  # Python refuses thousands of digits, which take quadratic time.
        return digits
