from collections.abc import Callable
from enum import IntEnum
from typing import final

from sxml.syntax._filters import Trim
from sxml.syntax._markers import Context, Marker

class Body(IntEnum):
    MARKUP = 0
    RAW = 1
    JSON = 2

class Unclosed(IntEnum):
    MARK = 0
    REVERT = 1
    CLOSE = 2

class Strategy(IntEnum):
    LENIENT = 0
    STRICT = 1
    SILENT = 2

@final
class Rule:
    name: str | None
    closer: str | None
    streams: bool
    body: Body
    unclosed: Unclosed
    trim: Trim
    unescape: bool
    is_plain: bool
    declared: bool
    child_names: tuple[str, ...] | None
    reopens: bool
    context: Context
    only_closer: Context
    legal_closers: frozenset[str | None]
    raw_closers: frozenset[str | None]
    after_closer: Context
    followers: Context
    parent_opener: Marker
    repeats: bool
    has_siblings: bool

@final
class Grammar:
    top: Rule
    wildcard: bool
    ignore_case: bool
    strategy: Strategy
    max_depth: int
    max_buffer_size: int
    max_size: int
    handlers: dict[str, Callable[..., object]] | None
    start_rule: Rule | None
    start_name: str | None
    optional_rules: tuple[Rule, ...] | None
    opening: Context | None
