"""`config.parse`: parse a finished text in one call."""

cimport cython

from sxml.base._text cimport FREE_THREADED, Utf8Decoder
from sxml.engine._utf8 cimport decode_chunk

from threading import local

from sxml.base.finish_reasons import is_cut


@cython.final
cdef class ParseCache:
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
            text = decode_chunk(processor, Utf8Decoder.__new__(Utf8Decoder), text, True)
        processor.consume(<str>text, True)
        processor.finish(cut)
        result.faults, processor.faults, processor.collected = processor.faults, None, None
        self.spare = processor
        return result


cdef class CompiledConfig:
    """The base of `SxmlConfig`, which defines `_compile` to return a new Grammar, and calls `_set_up`."""

    def _set_up(self):
        cdef ParseCache cache = _new_cache(self)
        with cython.critical_section(self):
            if self.cache is not None:
                raise TypeError("a config cannot be changed; config.replace(...) makes another")
            self.per_thread, self.cache = local() if FREE_THREADED else None, cache

    def parse(self, text, finish_reason=None):
        """The top-level events of a finished text. If it raises, the error's `partial` has those so far."""
        if self.cache is None:
            raise TypeError("this config was not initialised")
        cdef bint cut = finish_reason is not None and is_cut(finish_reason)
        return (_thread_cache(self) if FREE_THREADED else self.cache).parse(text, cut)


cdef ParseCache _new_cache(CompiledConfig config):
    cdef ParseCache cache = ParseCache.__new__(ParseCache)
    cache.grammar = <Grammar?>config._compile()
    return cache


cdef ParseCache _thread_cache(CompiledConfig config):
    """Without the GIL, threads that share one grammar slow each other down on its reference counts."""
    cache = getattr(config.per_thread, "cache", None)
    if cache is None:
        cache = config.per_thread.cache = _new_cache(config)
    return <ParseCache>cache
