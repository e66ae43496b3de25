"""Compile options to the engine's tables: a Rule for each tag, and a Context of markers inside each."""

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from sxml.base.checks import suggestion
from sxml.config.options import FrozenOptions
from sxml.config.tag import Tag
from sxml.handlers import Handler, engine_handler
from sxml.syntax._filters import Trim
from sxml.syntax._markers import Context, Marker, Tail, fold_case
from sxml.syntax._rules import Body, Grammar, Rule, Strategy, Unclosed

ErrorStrategy = Literal["strict", "lenient", "silent"]

LARGEST_LIMIT = 2**60  # sums of limits and offsets must fit a machine word

BODIES = {"markup": Body.MARKUP, "raw": Body.RAW, "json": Body.JSON}
POLICIES = {"mark": Unclosed.MARK, "text": Unclosed.REVERT, "close": Unclosed.CLOSE}
TRIMS = {False: Trim.NO_TRIM, "newline": Trim.TRIM_NEWLINE, True: Trim.TRIM_SPACE}
STRATEGIES = {"lenient": Strategy.LENIENT, "strict": Strategy.STRICT, "silent": Strategy.SILENT}


class CheckedOptions(FrozenOptions):
    """The attributes of an `SxmlConfig`."""

    legal_tags: tuple[Tag, ...] | None
    tag_char_pattern: str
    tag_handlers: Mapping[str, Handler] | None
    max_nesting_depth: int
    max_buffer_size: int
    max_size: int
    error_strategy: ErrorStrategy
    start_inside: str | None
    ignore_case: bool
    skip_fences: bool


def compile_grammar(options: CheckedOptions) -> Grammar:
    grammar, handlers = Grammar(), options.tag_handlers or {}
    grammar.top, grammar.ignore_case = Rule(), options.ignore_case
    grammar.strategy = STRATEGIES[options.error_strategy]
    grammar.max_depth = min(options.max_nesting_depth, LARGEST_LIMIT)
    grammar.max_buffer_size = min(options.max_buffer_size, LARGEST_LIMIT)
    grammar.max_size = min(options.max_size, LARGEST_LIMIT)
    try:
        name_char = re.compile(options.tag_char_pattern)
    except (re.error, TypeError) as error:
        raise ValueError(f"tag_char_pattern is a regular expression such as '[a-z]': {error}") from None

    compiler = _Compiler(grammar, options.skip_fences)
    if options.legal_tags is None:
        compiler.add_wildcard(name_char, options.start_inside, handlers)
    else:
        compiler.add_tags(options.legal_tags, options.start_inside, handlers)
    if handlers:
        grammar.handlers = {compiler.fold(name): engine_handler(name, handlers[name]) for name in handlers}
    return grammar


class _Compiler:
    def __init__(self, grammar: Grammar, skip_fences: bool) -> None:
        self.grammar, self.skip_fences = grammar, skip_fences
        self.tags: dict[Rule, Tag] = {}
        self.parents: dict[Rule, Rule] = {}
        self.children: dict[Rule, list[Rule]] = {}
        self.declared_rules: dict[tuple[Tag, Tag, bool], Rule] = {}
        self.top_level: dict[str, Tag] = {}

    def fold(self, text: str) -> str:
        return fold_case(text) if self.grammar.ignore_case else text

    def context(self, markers: Iterable[Marker], base: Context | None = None, **options: Any) -> Context:
        return Context(markers, base, ignore_case=self.grammar.ignore_case, **options)

    def add_wildcard(
        self, name_char: re.Pattern[str], start_inside: str | None, handled: Iterable[str]
    ) -> None:
        grammar, rule = self.grammar, Rule()
        if not any(map(name_char.fullmatch, map(chr, range(sys.maxunicode + 1)))):
            raise ValueError("tag_char_pattern matches one character of a name, as '[a-z]' does")
        closer = Marker("</", Tail.CLOSER, None, name_char.fullmatch)
        closer.closes = ""
        markers = [Marker("<", Tail.OPENER, rule, name_char.fullmatch), closer]
        rule.unclosed, rule.context = Unclosed.REVERT, self.context(markers)
        rule.is_plain = True
        grammar.wildcard, grammar.top.context = True, self.context(markers, skip_fences=self.skip_fences)
        for name in [*handled, *([] if start_inside is None else [start_inside])]:
            if not all(map(name_char.fullmatch, Tag(name).name)):
                raise ValueError(f"{name!r} does not fit tag_char_pattern; list it in legal_tags")
        if start_inside is not None:
            grammar.start_rule, grammar.start_name = rule, str(start_inside)
            grammar.opening = self.context([Marker(f"<{start_inside}", Tail.OPENER)])

    def add_tags(self, tags: tuple[Tag, ...], start_inside: str | None, handled: Iterable[str]) -> None:
        grammar = self.grammar
        self.top_level = {tag.name: tag for tag in tags}
        legal = [self.new_rule(tag, tag._streams_under(False)) for tag in tags]
        for rule in legal:
            self.add_children(rule)
        self.check_distinct(legal)
        every_rule = list(self.tags)
        closers = self.context(self.markers([], every_rule))
        anywhere = self.context(self.markers(legal, every_rule))
        grammar.top.context = self.context(self.markers(legal, legal), skip_fences=self.skip_fences)
        grammar.top.legal_closers = frozenset(rule.closer for rule in legal)
        for rule in every_rule:
            if rule.body != Body.MARKUP:
                self.set_raw_context(rule)
            else:
                self.set_markup_context(rule, closers, anywhere)
        for rule in every_rule:
            self.set_after_closer(rule, legal)
        if raw := [rule for rule in every_rule if rule.declared and rule.body == Body.RAW]:
            watched_markers = self.markers(legal, [*raw, *legal])
            grammar.top.after_closer = self.context(watched_markers, skip_fences=self.skip_fences)

        names = list(dict.fromkeys(tag.name for tag in self.tags.values()))
        for name in handled:
            if not isinstance(name, str) or self.fold(name) not in map(self.fold, names):
                raise ValueError(
                    f"tag_handlers has {name!r}, which is not declared; add it to legal_tags, or else "
                    + suggestion(name, names)
                )
        if start_inside is not None:
            self.start_inside(start_inside, legal)
        elif optional := [rule for rule in legal if self.tags[rule].optional_open]:
            watched = [rule for rule in every_rule if rule.body != Body.MARKUP and rule not in optional]
            watched += optional
            grammar.optional_rules = tuple(optional)
            for rule in optional:
                rule.only_closer = self.context([self.closer(rule)])
            grammar.opening = self.context(self.markers(watched, watched), skip_fences=self.skip_fences)

    def start_inside(self, name: str, legal: list[Rule]) -> None:
        for rule in legal:
            if self.fold(self.tags[rule].name) == self.fold(name):
                self.grammar.start_rule, self.grammar.opening = rule, self.context([self.opener(rule)])
                return
        raise ValueError(f"start_inside={name!r} is not in legal_tags; {suggestion(name, self.top_level)}")

    def new_rule(self, tag: Tag, streams: bool) -> Rule:
        rule = Rule()
        rule.name, rule.streams, rule.unescape = tag.name, streams, tag.unescape
        rule.body, rule.unclosed, rule.trim = BODIES[tag.body], POLICIES[tag.unclosed], TRIMS[tag.trim]
        rule.closer = sys.intern(self.fold(tag.close or f"</{tag.name}>"))
        rule.is_plain = not (tag.trim or tag.unescape or tag.body == "json" or tag.children)
        if tag.children is not None:
            rule.child_names = tuple(one if isinstance(one, str) else one.name for one in tag.children)
        self.tags[rule] = tag
        return rule

    def add_children(self, parent: Rule) -> None:
        """A bare name among `children` means the parent itself, or a top-level tag, if one has that name."""
        parent_tag = self.tags[parent]
        self.children[parent] = []
        for child in parent_tag.children or ():
            if isinstance(child, str):
                child = parent_tag if child == parent_tag.name else self.top_level.get(child) or Tag(child)
            key = (parent_tag, child, child._streams_under(parent.streams))
            if key not in self.declared_rules:
                rule = self.declared_rules[key] = self.new_rule(child, key[2])
                rule.declared, self.parents[rule] = True, parent
                self.add_children(rule)
            self.children[parent].append(self.declared_rules[key])
        self.check_distinct(self.children[parent])

    def check_distinct(self, rules: list[Rule]) -> None:
        seen: dict[str, str | None] = {}
        for rule in rules:
            literal = self.fold(self.opener(rule).literal)
            if literal in seen:
                raise ValueError(f"{seen[literal]!r} and {rule.name!r} both open with {literal!r}; keep one")
            seen[literal] = rule.name

    def opener(self, rule: Rule) -> Marker:
        tag = self.tags[rule]
        return Marker(tag.open, Tail.NO_TAIL, rule) if tag.open else Marker(f"<{tag.name}", Tail.OPENER, rule)

    def closer(self, rule: Rule) -> Marker:
        tag = self.tags[rule]
        marker = Marker(tag.close) if tag.close else Marker(f"</{tag.name}", Tail.CLOSER)
        marker.closes = rule.closer
        return marker

    def markers(self, opened: Iterable[Rule], closed: Iterable[Rule]) -> list[Marker]:
        """The openers of `opened` and closers of `closed`. A literal that is both gets one marker."""
        markers = {self.fold(marker.literal): marker for marker in map(self.closer, closed)}
        for opener in map(self.opener, opened):
            markers.setdefault(self.fold(opener.literal), opener).action = opener.action
        return list(markers.values())

    def set_markup_context(self, rule: Rule, closers: Context, anywhere: Context) -> None:
        """Besides its children, watch for its own opener and for any closer, which may be an ancestor's."""
        children = self.children[rule]
        rule.reopens = all(child.name != rule.name for child in children)
        own = self.markers([rule, *children], [rule, *children])
        if rule.child_names is not None:
            rule.context = self.context(own, closers)
            rule.legal_closers = frozenset(child.closer for child in children)
        else:
            rule.context = self.context(own, anywhere) if rule.declared else anywhere
            rule.legal_closers = self.grammar.top.legal_closers

    def set_raw_context(self, rule: Rule) -> None:
        markers = [self.closer(rule)]
        if rule.declared:
            parent = self.parents[rule]
            family = [parent, *self.children[parent]]
            # Of two markers with one literal the later wins.
            markers = self.markers(family, [*family, rule])
            rule.parent_opener = self.opener(parent)
            siblings = map(self.opener, self.children[parent])
            rule.followers = self.context([rule.parent_opener, self.closer(parent), *siblings])
            rule.repeats, rule.has_siblings = self.tags[rule].repeats, len(self.children[parent]) > 1
        rule.context = self.context(markers, json_strings=rule.body == Body.JSON)

    def set_after_closer(self, rule: Rule, legal: list[Rule]) -> None:
        """What to search for after a parent of raw children: a leftover closer, or the next element."""
        closers = []
        for child in self.children[rule]:
            if child.body == Body.RAW:
                closers.append(closer := self.closer(child))
                closer.follow, closer.may_end_input = child.followers, True
        if closers:
            following, ancestors, ancestor = list(legal), [], rule
            while ancestor in self.parents:
                ancestor = self.parents[ancestor]
                following += self.children[ancestor]
                ancestors.append(self.closer(ancestor))
            rule.raw_closers = frozenset(closer.closes for closer in closers)
            rule.after_closer = self.context([*ancestors, *closers, *map(self.opener, following)])
