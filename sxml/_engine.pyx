"""The two ways into the processor: a whole text at once, and a stream of chunks."""

cimport cython

from sxml.events._builder cimport Observer
from sxml.events._events cimport ParseResult
from sxml.events._faults cimport INVALID_UTF8
from sxml._processor cimport Processor
from sxml.syntax._rules cimport Grammar
from sxml.base._text cimport FREE_THREADED, PyUnicode_GET_LENGTH, Utf8Decoder, check_chunk
from sxml._tokenizer cimport pass_plain

from sys import exception
from threading import local

from sxml.base.finish_reasons import is_cut

cdef enum State:
    UNCONFIGURED
    NEW  # the sinks are connected at the first write
    READY
    BUSY
    ENDED
    FAILED


@cython.final
@cython.internal
cdef class Workshop:
    """A grammar, and the processor that the last parse left behind."""

    cdef Grammar grammar
    cdef Processor spare

    cdef inline ParseResult parse(self, text, bint cut):
        cdef ParseResult result = ParseResult.__new__(ParseResult)
        cdef Processor processor = self.spare
        if processor is None:
            processor = Processor.__new__(Processor)
            processor.grammar, processor.keeps_prose = self.grammar, True
        else:
            self.spare = None
        processor.collected = <list><void *>result
        processor.start_input()
        if type(text) is not str:
            text = _decode(processor, Utf8Decoder.__new__(Utf8Decoder), text, True)
        processor.consume(<str>text, True)
        processor.finish(cut)
        result.faults, processor.faults, processor.collected = processor.faults, None, None
        self.spare = processor
        return result


cdef class CompiledConfig:
    """A subclass gives `_compile`, which returns a new Grammar, and calls `_set_up`."""

    cdef Workshop workshop
    cdef object per_thread

    def _set_up(self):
        cdef Workshop workshop = self._new_workshop()
        with cython.critical_section(self):
            if self.workshop is not None:
                raise TypeError("a config cannot be changed; config.replace(...) makes another")
            self.per_thread, self.workshop = local() if FREE_THREADED else None, workshop

    def parse(self, text, finish_reason=None):
        """The top-level events of a finished text. If it raises, the error's `partial` has those so far."""
        if self.workshop is None:
            raise TypeError("this config was not initialised")
        cdef bint cut = finish_reason is not None and is_cut(finish_reason)
        return (self._own_workshop() if FREE_THREADED else self.workshop).parse(text, cut)

    cdef Workshop _new_workshop(self):
        cdef Workshop workshop = Workshop.__new__(Workshop)
        workshop.grammar = <Grammar?>self._compile()
        return workshop

    cdef Workshop _own_workshop(self):
        """Without the GIL, threads that shared one grammar would fight over its reference counts."""
        workshop = getattr(self.per_thread, "workshop", None)
        if workshop is None:
            workshop = self.per_thread.workshop = self._new_workshop()
        return <Workshop>workshop


cdef class StreamProcessor(Processor):
    """Takes chunks, from one caller at a time. A subclass gives `_connect`, which calls `_set_outputs`."""

    cdef State state
    cdef Utf8Decoder decoder  # from the first chunk that is not a str
    cdef object end_callback
    cdef readonly object _failure
    cdef object __weakref__

    def _set_config(self, CompiledConfig config not None):
        if config.workshop is None:
            raise TypeError("this config was not initialised")
        with cython.critical_section(self):
            if self.state != UNCONFIGURED:
                raise RuntimeError("this parser is already set up; reset() starts a new input")
            self.grammar, self.state = config.workshop.grammar, NEW

    def _set_outputs(self, Observer observer, dict hooks not None):
        if self.state != BUSY or self.root is not None:
            raise RuntimeError("sinks are connected at the first write")
        self.event_callback, self.delta_callback = hooks.get("on_event"), hooks.get("on_delta")
        self.error_callback, self.end_callback = hooks.get("on_error"), hooks.get("on_end")
        self.observer = observer
        self.keeps_prose = self.event_callback is not None or observer is not None

    def write(self, chunk, /):
        """Parse the next piece of the input: a `str`, or UTF-8 bytes cut anywhere."""
        with cython.critical_section(self):
            if type(chunk) is not str:
                check_chunk(chunk)
            if self.state != READY:
                self._enter()
            self.state = BUSY
            try:
                if type(chunk) is str and self.decoder is None:
                    self._write(<str>chunk)
                else:
                    self._write(self._decoded(chunk))
                self.state = READY
            finally:  # costs nothing unless there is an exception, unlike `except`
                if self.state != READY:
                    self._stop(FAILED, exception())

    def end(self, finish_reason=None):
        """End the input. A `finish_reason` such as "length" says that it was cut off."""
        cdef bint cut = finish_reason is not None and is_cut(finish_reason)
        with cython.critical_section(self):
            if self.state == ENDED or self.state == FAILED:
                return
            if self.state != READY:
                self._enter()
            self.state = BUSY
            try:
                self.consume("" if self.decoder is None else _decode(self, self.decoder, b"", True), True)
                self.finish(cut)
                if self.end_callback is not None:
                    self.end_callback()
            except BaseException as error:
                self._stop(FAILED, error)
                raise
            self._stop(ENDED, None)

    def reset(self):
        """Forget the input, its errors and its unpulled patches. The config and the sinks stay."""
        with cython.critical_section(self):
            if self.state == BUSY or self.state == UNCONFIGURED:
                self._enter()
            self.state = BUSY  # dropping an object can run a finalizer
            if self.observer is not None:
                self.observer.attach(None)
            self.tokenizer = self.decoder = self._failure = self.faults = self.journal = None
            self.root = self.current = self.top = self.unconfirmed = None
            self.state = NEW

    def try_pull(self):
        """The next patch, or None if there is none now."""
        with cython.critical_section(self):
            if self.observer is not None:
                return self.observer.pull()
        self._patch_sink()
        return None

    @property
    def is_end(self):
        """Whether `end` has been called."""
        return self.state == ENDED

    @property
    def errors(self):
        """What the parser has recovered from so far."""
        with cython.critical_section(self):
            return [] if self.faults is None else self.faults.errors()[:]

    @property
    def _started(self):
        return self.state > NEW

    @property
    def _offset(self):
        return self.committed if self.root is not None else 0

    @cython.final
    cdef str _decoded(self, chunk):
        if self.decoder is None:
            self.decoder = Utf8Decoder.__new__(Utf8Decoder)
        return _decode(self, self.decoder, chunk, False)

    @cython.final
    cdef inline int _write(self, str chunk) except -1:
        cdef Py_ssize_t length = PyUnicode_GET_LENGTH(chunk)
        if (
            self.committed + length <= self.grammar.max_size
            and self.filtered + length <= self.grammar.max_buffer_size
            and self.opening is None
            and self.unconfirmed is None
            and pass_plain(self.tokenizer, self.top.context, chunk)
        ):
            return self.add_text(chunk, 0, length)
        self.consume(chunk, False)
        if self.observer is not None:
            self._show_pending()
        return self.tokenizer.release(self.committed)

    @cython.final
    cdef int _show_pending(self) except -1:
        cdef Py_ssize_t offset = 0, shown = self.observer.pending_shown()
        cdef Py_ssize_t start = self.committed + shown, end = self.tokenizer.total
        cdef bint past_closer = (self.undecided or self.holding) and self.current is not self.root
        if shown >= 0 and start < end and not past_closer:
            source = self.tokenizer.source(start, end, &offset)
            self.observer.pending(source, offset, offset + end - start)
        return 0

    @cython.final
    cdef int _enter(self) except -1:
        """Get a new parser going, or say why this one takes no input."""
        if self.state == UNCONFIGURED:
            raise TypeError("this parser was not initialised")
        if self.state == BUSY:
            raise RuntimeError("the parser is in use: by a callback's or handler's caller, or another thread")
        if self.state == ENDED:
            raise RuntimeError("the input has ended; reset() starts another")
        if self.state == FAILED:
            raise RuntimeError(f"the parser stopped at {self._failure!r}; reset() starts another input")
        self.state = BUSY
        try:
            self._connect()
            self.start_input()
            if self.observer is not None:
                self.observer.attach(self.root)
        except BaseException as error:
            self._stop(FAILED, error)
            raise
        return 0

    @cython.final
    cdef int _stop(self, State state, failure) except -1:
        self._failure, self.state = failure, state
        return 0 if self.observer is None else self.observer.finished()


cdef str _decode(Processor processor, Utf8Decoder decoder, chunk, bint last):
    """The text that is left to read. At the first bad byte, all before it is read and the fault reported."""
    cdef bint strict = not processor.had_bad_bytes
    cdef bytes tail = decoder.tail
    text = ""
    try:
        text = decoder.decode(chunk, strict)
        return text + decoder.flush(strict) if last else text
    except UnicodeDecodeError as error:
        valid, reason = text + error.object[:error.start].decode(), error.reason
    processor.consume(valid, False)
    processor.report(INVALID_UTF8, processor.tokenizer.total, "", reason)
    processor.tokenizer.release(processor.committed)
    processor.had_bad_bytes, decoder.tail = True, tail
    return _decode(processor, decoder, chunk, last)[len(valid):]
