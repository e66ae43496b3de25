"""Match openers with closers, recover from what does not match, and keep to the limits."""

from sxml.events._event_builder cimport new_frame, takes_plain_element
from sxml.events._content cimport clear
from sxml.events._events cimport frozen_attrs
from sxml.events._faults cimport (
    LEFTOVER_CLOSER, MISMATCHED_CLOSE, NEVER_CLOSED, OPEN_FENCE, REOPENED, STRAY_CLOSE,
)
from sxml.ambiguity._missing_closer cimport is_prose
from sxml.ambiguity._raw_children cimport CLOSES, MAY_CLOSE, UNDECIDED
from sxml.syntax._fences cimport HIDDEN, Fences
from sxml.syntax._filters cimport unescape
from sxml.syntax._markers cimport MORE, read, read_attributes
from sxml.syntax._rules cimport CLOSE, MARKUP, REVERT, STRICT
from sxml._tokenizer cimport reveal

from sxml.syntax._markers import fold_case
from sxml.errors import LimitError, ParseError

cdef enum:
    WALKABLE_DEPTH = 8


cdef class Processor(EventBuilder):
    cdef int start_input(self) except -1:
        """For a first input, or after one that was finished."""
        self.start_building()
        self.had_bad_bytes = False
        if self.tokenizer is None:
            self.tokenizer, self.top = Tokenizer.__new__(Tokenizer), self.root
            self.unconfirmed = self.journal = self.open_counts = self.spare_frame = self.raw_children = None
            self.undecided, self.holding, self.fenced_tag = False, False, None
        if self.grammar.opening is not None:
            self.opening = OpeningSearch(self.grammar)
        return 0

    cdef int consume(self, str chunk, bint last) except -1:
        """Read a chunk, never further in one step than the limits allow."""
        cdef Tokenizer tokenizer = self.tokenizer
        cdef Py_ssize_t stop, full_at, max_size = self.grammar.max_size, room = self.grammar.max_buffer_size
        tokenizer.feed(chunk)
        full_at = self.committed - self.filtered + room
        while True:
            stop = min(tokenizer.total, max_size, full_at + 1)
            reveal(tokenizer, stop, last and stop == tokenizer.total and stop <= full_at)
            self._scan()
            if tokenizer.window.final:
                return 0
            full_at = self.committed - self.filtered + room
            if stop > full_at:
                if self.holding:
                    self._release()
                    continue
                if self.undecided and self.raw_children.stop_searching():
                    continue
                message = (
                    f"more than max_buffer_size={room} characters are held unconfirmed at offset {stop}; "
                    "raise it, or give a long element confirm_at='open'"
                )
                self.refuse(LimitError(message, "max_buffer_size", stop))
            if stop == tokenizer.total:
                if not last:
                    return 0
            elif stop == max_size:
                message = f"the input is longer than max_size={max_size} characters"
                self.refuse(LimitError(message, "max_size", stop))

    cdef int finish(self, bint cut) except -1:
        """After the last chunk, end what is open by its policy. `cut`: no stop string ended the input."""
        cdef Frame top = self.top
        if self.holding and top.rule.body != MARKUP and not top.rule.declared:
            parent = self.raw_children.search_unclosed(top)
            if parent is not None:
                reader = self.raw_children
                self.report(LEFTOVER_CLOSER, reader.doubt_offset, parent.name, reader.doubted_child)
        if self.holding:
            self._release()
        cdef Py_ssize_t total = self.tokenizer.total, last_whole = self._last_whole_start(), text_at = -1
        if top.depth == 0 and top.rule.unclosed == CLOSE and not cut and not self._ends_in_closer():
            self._end_top(total, total)
        while self.top is not self.root:
            top = self.top
            if not self.grammar.wildcard or top.depth <= self.grammar.max_depth:
                self.report(NEVER_CLOSED, top.start, top.name, "")
            self._abandon_top(total, self._turns_into_text(top, cut, last_whole > top.start, text_at))
            text_at = top.start if top.reverted else -1
        self._commit_text(total)
        if self.fenced_tag is not None:
            if self.fence_count == self.tokenizer.fences.count and self.tokenizer.fences.is_open():
                if not self.fence_reported:
                    self.report(OPEN_FENCE, self.fenced_at, self.fenced_tag, "never closes")
            self.fenced_tag = None
        self.tokenizer.restart()
        if self.raw_children is not None:
            self.raw_children.restart()
            self.root.context = self.root.rule.context
        return self.end_prose()

    cdef int refuse(self, object error) except -1:
        """What was held has been parsed, so it belongs to the error's `partial`."""
        if self.holding:
            try:
                self._release()
            except ParseError as later:  # "lenient" reports a held body's fault after this one
                if later.kind != "invalid_json" or isinstance(error, LimitError):
                    raise
            else:
                if self.unconfirmed is None:
                    self._commit_text(self.tokenizer.position)
        return EventBuilder.refuse(self, error)

    cdef inline Py_ssize_t _last_whole_start(self) except -2:
        """Where the last waiting element that has had its closer begins, or -1."""
        cdef Frame frame
        if self.journal is not None:
            for frame in reversed(self.journal):
                if frame.end and not frame.broken:
                    return frame.start
        return -1

    cdef inline bint _turns_into_text(self, Frame frame, bint cut, bint holds, Py_ssize_t text_at) except -1:
        """An opener that never closed stays an element where a draft inside it could otherwise get out."""
        if frame.rule.unclosed != REVERT or frame.seeded:
            return False
        if not self.grammar.wildcard:
            return not (cut and holds)
        if not (cut or holds):
            return True
        return is_prose(frame.name, self._neighbours(frame, text_at), cut, holds)

    cdef inline Neighbours _neighbours(self, Frame frame, Py_ssize_t text_at) noexcept:
        """Another opener that never closes, such as the one at `text_at`, counts as a comma."""
        cdef Tokenizer tokenizer = self.tokenizer
        cdef Neighbours around = Neighbours(mark=10, before=10, after=10, second=10)  # line breaks
        cdef Py_ssize_t index = frame.start, first = max(self.committed, frame.parent.content_start)
        if first > self.committed:
            around.mark = around.before = ","
        elif self.text_end == self.committed:
            around.mark, around.before = self.last_mark, self.last_char
        if index > first:
            around.before = read(&tokenizer.window, index - 1)
        while index > first and read(&tokenizer.window, index - 1) in " \t":
            index -= 1
        if index > first:
            around.mark = read(&tokenizer.window, index - 1)
        if frame.content_start == text_at:
            around.after = ","
        elif frame.content_start + 1 < tokenizer.total:
            around.after = read(&tokenizer.window, frame.content_start)
            around.second = read(&tokenizer.window, frame.content_start + 1)
        return around

    cdef inline bint _ends_in_closer(self) except -1:
        """A stop string leaves none of itself behind, so half a closer means that the input was cut."""
        cdef Tokenizer tokenizer = self.tokenizer
        cdef str closer = self.top.closer
        if tokenizer.in_string:
            return False
        start = max(tokenizer.total - len(closer), tokenizer.window.base, self.top.content_start)
        tail = tokenizer.slice(start, tokenizer.total)
        if self.grammar.ignore_case:
            tail = fold_case(tail)
        return tail.endswith(tuple([closer[:length] for length in range(2, len(closer))]))

    cdef inline int _scan(self) except -1:
        cdef Tokenizer tokenizer = self.tokenizer
        cdef int outcome
        if self.opening is not None:
            if not self.opening.run(tokenizer):
                return 0
            self._open_seed()
        if self.root.context.skip_fences and tokenizer.fences is None:
            tokenizer.fences = Fences.__new__(Fences)
            tokenizer.fences.position, tokenizer.fences.shows_hidden = tokenizer.position, True
        while True:
            if self.undecided:
                self.undecided, tokenizer.position = False, tokenizer.tag.end
            else:
                outcome = tokenizer.next(self.top.context)
                if outcome == MORE:
                    break
                if outcome == HIDDEN:
                    self._on_marker_in_fence(<Marker>tokenizer.tag.marker)
                    continue
            if self.top.rule.body == MARKUP:
                self._on_marker(<Marker>tokenizer.tag.marker)
            elif self.top.rule.declared:
                self._on_marker_in_raw_child()
            else:
                self._end_top(tokenizer.tag.start, tokenizer.tag.end)
            if self.undecided:
                tokenizer.position = tokenizer.tag.start
                break
        return self._commit_text(tokenizer.position) if self.unconfirmed is None else 0

    cdef inline int _open_seed(self) except -1:
        cdef OpeningSearch opening = self.opening
        self.opening = None
        if opening.inside is None:
            return 0
        cdef Frame frame = new_frame(opening.inside, self.root)
        frame.seeded = True
        if opening.all_text:
            frame.context = frame.rule.only_closer
        if self.grammar.wildcard:
            frame.name = self.grammar.start_name
            frame.closer = fold_case(frame.name) if self.grammar.ignore_case else frame.name
        if opening.repeated:
            self._read_opener(frame)
        self._push(frame)
        if opening.repeated and self.tokenizer.tag.self_closing:
            self._end_top(frame.content_start, frame.content_start)
        return 0

    cdef inline int _on_marker(self, Marker marker) except -1:
        """One marker can be both a closer and an opener, as `$$` is."""
        cdef str closer = <str>marker.closes
        if closer is not None:
            if self.grammar.wildcard:
                closer = fold_case(self._written_name()) if self.grammar.ignore_case else self._written_name()
            if self._on_closer(closer, marker.action is not None):
                return 0
        return self._on_opener(<Rule>marker.action)

    cdef int _on_marker_in_raw_child(self) except -1:
        cdef Tokenizer tokenizer = self.tokenizer
        if self.raw_children is None:
            self.raw_children = RawChildren.__new__(RawChildren)
            self.raw_children.tokenizer = tokenizer
        cdef int meaning = self.raw_children.read_in_child(self.top)
        self._report_doubt(self.top.parent)
        if meaning == CLOSES:
            return self._end_top(tokenizer.tag.start, tokenizer.tag.end)
        self.undecided = meaning == UNDECIDED
        tokenizer.reject()
        return 0

    cdef int _report_doubt(self, Frame parent) except -1:
        cdef RawChildren reader = self.raw_children
        cdef bint is_news = reader.in_doubt and not parent.broken
        reader.in_doubt = False
        if is_news:
            parent.broken = True
            self._fault(reader.doubt, reader.doubt_offset, parent.name, reader.doubted_child)
        return 0

    cdef int _on_marker_in_fence(self, Marker marker) except -1:
        """It stays text, but that is reported if the fence does not end as a fence should."""
        cdef Fences fences = self.tokenizer.fences
        if marker.action is None:
            return 0
        cdef bint is_first = self.fenced_tag is None or self.fence_count != fences.count
        if is_first or (fences.is_in_doubt() and not self.fence_reported):
            self.fenced_tag = (<Rule>marker.action).name or self._written_name()
            self.fenced_at, self.fence_count = self.tokenizer.tag.start, fences.count
            self.fence_reported = fences.is_in_doubt()
            if self.fence_reported:
                self._fault(OPEN_FENCE, self.fenced_at, self.fenced_tag, "seems to have closed before it")
        return 0

    cdef inline int _on_closer(self, str closer, bint may_open) except -1:
        """Returns whether the marker is dealt with."""
        cdef Py_ssize_t start = self.tokenizer.tag.start, end = self.tokenizer.tag.end
        cdef bint wildcard = self.grammar.wildcard
        if self.top.too_deep is not None and self.top.too_deep.get(closer):
            self.top.too_deep[closer] -= 1
            return True
        cdef Frame frame = self._find_open(closer)
        if frame is None:
            if may_open:
                return False
            if self.top.rule.raw_closers is not None and closer in self.top.rule.raw_closers:
                self.top.broken = True  # a value was cut short, or has lost its opener
                self._fault(LEFTOVER_CLOSER, start, self.top.name, closer)
            elif self.raw_children is not None and self._on_watched_closer(closer):
                pass
            elif self._is_legal_here(closer):
                self._fault(STRAY_CLOSE, start, f"</{closer}>" if wildcard else closer, "")
            return True
        if frame.raw_children is not None and frame is self.top and not frame.broken:
            self._on_parent_closer(frame)
            if self.undecided:
                return True
        if frame is not self.top and (not wildcard or frame.depth < self.grammar.max_depth):
            self._fault(MISMATCHED_CLOSE, start, f"</{closer}>" if wildcard else closer, self.top.name)
        while self.top is not frame:
            if wildcard and frame.depth > self.grammar.max_depth:
                _expect_deep_closer(frame.parent, self.top.closer)  # as in <b><i></b></i>, all too deep
            self._abandon_top(start, not self.top.rule.declared and not self.top.announced)
        self._end_top(start, end)
        return True

    cdef int _on_parent_closer(self, Frame parent) except -1:
        cdef RawChildren reader = self.raw_children
        cdef int meaning = reader.read_parent_closer(parent)
        self.undecided = meaning == UNDECIDED
        if self.undecided:
            return 0
        self._report_doubt(parent)
        if meaning == MAY_CLOSE and not self.holding:
            if self.unconfirmed is None:
                self._commit_text(self.tokenizer.tag.start)
                self.unconfirmed = self.root
            self.holding, self.root.context = True, self.root.rule.after_closer
            reader.watched, reader.quoted_to = None, 0
        return reader.watch(parent) if self.holding else 0

    cdef int _on_watched_closer(self, str closer) except -1:
        """Returns whether the marker is dealt with."""
        cdef RawChildren reader = self.raw_children
        if reader.watched is None or closer not in reader.watched:
            return False
        cdef int meaning = reader.read_stray_closer(closer, self.top)
        self.undecided = meaning == UNDECIDED
        if reader.in_doubt:
            reader.in_doubt = False
            self._fault(LEFTOVER_CLOSER, reader.doubt_offset, (<Frame>reader.watched[closer]).name, closer)
        return self.undecided or meaning == CLOSES

    cdef int _release(self) except -1:
        """Stop holding: build what has ended, and admit what is open as if it had just opened."""
        cdef Frame frame
        cdef list frames = self.journal or []
        if self.unconfirmed is not self.root:
            frames.insert(0, self.unconfirmed)
        self.holding, self.unconfirmed, self.journal = False, None, None
        for frame in frames:
            if self.raw_children.quoted_from <= frame.start < self.raw_children.quoted_to:
                frame.broken = True
            if self.unconfirmed is None:
                self._replay_closers(frame.depth)
            if frame.end and self.unconfirmed is None:
                self._replay_opener(frame)
            else:
                self._admit(frame)
        return self._replay_closers(self.top.depth + 1) if self.unconfirmed is None else 0

    cdef inline bint _is_legal_here(self, str closer) except -1:
        if self.grammar.wildcard:
            return self.top.depth <= self.grammar.max_depth
        return closer in self.top.rule.legal_closers

    cdef inline int _on_opener(self, Rule rule) except -1:
        cdef Py_ssize_t start = self.tokenizer.tag.start, end = self.tokenizer.tag.end
        cdef bint self_closing = self.tokenizer.tag.self_closing
        cdef Frame top = self.top
        if top.rule.reopens and rule.name == top.name:
            self._fault(REOPENED, start, top.name, "")
            self._abandon_top(start, False)
            rule = top.rule
        elif top.depth >= self.grammar.max_depth and top.rule.child_names is None and rule.name is not None:
            # Without legal_tags the depth is judged on replay, when it is known which openers are text.
            return 0 if self_closing else _expect_deep_closer(top, rule.closer)
        cdef Frame frame = self._new_frame(rule)
        frame.start = start
        if rule.name is None:
            frame.name = self._written_name()
            frame.closer = fold_case(frame.name) if self.grammar.ignore_case else frame.name
        self._read_opener(frame)
        self._push(frame)
        return self._end_top(end, end) if self_closing else 0

    cdef inline Frame _new_frame(self, Rule rule):
        """Top-level elements come one after another, and a plain one leaves its frame for the next."""
        cdef Frame frame = self.spare_frame
        if frame is None or self.top is not self.root:
            return new_frame(rule, self.top)
        self.spare_frame = None
        if frame.rule is not rule:
            frame.rule, frame.name, frame.closer, frame.context = rule, rule.name, rule.closer, rule.context
        frame.reverted = frame.broken = frame.end = 0
        return frame

    cdef inline int _read_opener(self, Frame frame) except -1:
        frame.content_start = self.tokenizer.tag.end
        if self.tokenizer.tag.has_attributes:
            frame.attrs = self.tokenizer.slice(self.tokenizer.tag.tail_start, frame.content_start)
            if frame.rule.unescape:
                attrs = read_attributes(frame.attrs)
                frame.attrs = frozen_attrs({key: unescape(value) for key, value in attrs.items()})
            elif self.observer is not None and frame.rule.streams:  # once, and not for each snapshot
                frame.attrs = frozen_attrs(read_attributes(frame.attrs))
        return 0

    cdef inline str _written_name(self):
        cdef Py_ssize_t start = self.tokenizer.tag.start + len((<Marker>self.tokenizer.tag.marker).literal)
        return self.tokenizer.slice(start, self.tokenizer.tag.tail_start)

    cdef inline Frame _find_open(self, str closer):
        """A walk that finds its frame is paid for by the frames that then end."""
        if self.top is self.root or (self.open_counts is not None and not self.open_counts.get(closer)):
            return None
        cdef Frame frame = self.top
        while frame is not None and frame.closer is not closer:
            if self.grammar.wildcard and frame.closer == closer:  # declared closers are interned
                break
            frame = frame.parent
        return frame

    cdef inline int _push(self, Frame frame) except -1:
        cdef Frame counted = frame
        self.top = frame
        if self.open_counts is not None:
            self.open_counts[frame.closer] = self.open_counts.get(frame.closer, 0) + 1
        elif frame.depth == WALKABLE_DEPTH:
            self.open_counts = {}
            while counted is not None:
                self.open_counts[counted.closer] = self.open_counts.get(counted.closer, 0) + 1
                counted = counted.parent
        if self.holding:  # recovery must not depend on it
            frame.announced = frame.rule.streams and frame.parent.announced
        return self._admit(frame)

    cdef inline int _admit(self, Frame frame) except -1:
        if self.unconfirmed is not None:
            if self.journal is None:
                self.journal = []
            self.journal.append(frame)
            return 0
        if frame.start > self.committed:
            self._commit_text(frame.start)
        if frame.rule.streams:
            frame.announced = True
            return self.open_element(frame)
        self.unconfirmed = frame
        return self.deliver_prose() if frame.depth == 0 and frame.rule.unclosed != REVERT else 0

    cdef inline int _end_top(self, Py_ssize_t content_end, Py_ssize_t end) except -1:
        cdef Frame frame = self.top
        frame.content_end, frame.end, self.top = content_end, end, frame.parent
        if self.open_counts is not None:
            self.open_counts[frame.closer] -= 1
            if frame.depth == 0:
                self.open_counts = None
        if self.holding:
            pass
        elif frame.announced:
            self._commit_text(content_end)
            self.close_element()
        elif frame is not self.unconfirmed:
            pass
        elif self.journal is None and _is_plain(frame) and takes_plain_element(self, frame.rule):
            self._confirm_plain(frame)
        else:
            self._replay_journal()
        return 0

    cdef inline int _confirm_plain(self, Frame frame) except -1:
        """Most elements need no replay."""
        cdef Py_ssize_t offset = 0
        self.unconfirmed, self.spare_frame = None, frame
        if frame.reverted:
            return 0
        source = self.tokenizer.source(frame.content_start, frame.content_end, &offset)
        return self.add_plain_element(frame, source, offset)

    cdef inline int _abandon_top(self, Py_ssize_t position, bint revert) except -1:
        """End the innermost element without its closer: incomplete, or with its opener as text."""
        self.top.broken, self.top.reverted = True, revert
        return self._end_top(position, position)

    cdef inline int _replay_journal(self) except -1:
        cdef Frame first = self.unconfirmed, frame
        cdef list journal = self.journal
        self.unconfirmed = self.journal = None
        self._replay_opener(first)
        if journal is not None:
            for frame in journal:
                self._replay_closers(frame.depth)
                self._replay_opener(frame)
        self._replay_closers(first.depth)
        if _is_plain(first):
            clear(&first.content)
            self.spare_frame = first
        return 0

    cdef inline int _replay_opener(self, Frame frame) except -1:
        """A skipped frame needs no more: its tags fall into the text around its children."""
        if frame.reverted or (self.grammar.wildcard and self.current.level >= self.grammar.max_depth):
            return 0
        self._commit_text(frame.start)
        return self.open_element(frame)

    cdef inline int _replay_closers(self, Py_ssize_t depth) except -1:
        while self.current.depth >= depth:
            self._commit_text(self.current.content_end)
            self.close_element()
        return 0

    cdef inline int _commit_text(self, Py_ssize_t position) except -1:
        cdef Py_ssize_t offset = 0, length = position - self.committed
        if length <= 0:
            return 0
        source = self.tokenizer.source(self.committed, position, &offset)
        return self.add_text(source, offset, offset + length)

    cdef inline int _fault(self, FaultKind kind, Py_ssize_t offset, str tag, str detail) except -1:
        """Report a fault of the current marker after the text before it, as a finer split would."""
        if self.holding and self.grammar.strategy == STRICT:
            self.tokenizer.position = self.tokenizer.tag.start  # where `partial` ends
        if self.unconfirmed is None and (self.collected is None or self.grammar.strategy == STRICT):
            self._commit_text(self.tokenizer.tag.start)
        return self.report(kind, offset, tag, detail)


cdef inline bint _is_plain(Frame frame) noexcept:
    if frame.depth or frame.seeded or frame.attrs is not None:
        return False
    if frame.too_deep is not None or frame.children is not None or frame.raw_children is not None:
        return False
    return frame.dropped is None and frame.place is None and frame.filter is None and frame.json is None


cdef int _expect_deep_closer(Frame frame, str closer) except -1:
    if frame.too_deep is None:
        frame.too_deep = {}
    frame.too_deep[closer] = frame.too_deep.get(closer, 0) + 1
    return 0
