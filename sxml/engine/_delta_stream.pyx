"""`config.stream`: deltas, pulled from a sync or async source of chunks."""

cimport cython

from sxml.engine._stream_processor import StreamProcessor


class _Collector(StreamProcessor):
    __slots__ = ("deltas",)

    def _connect(self):
        self._set_outputs(None, {"on_delta": self.deltas.append})


@cython.final
cdef class DeltaStream:
    """Iterate it once. Deltas that precede an error are yielded before it is raised.

    If the source has a `finish_reason` when it runs out, as a provider's `text()` does, that ends the input.
    """

    cdef object chunks, source, parser, write
    cdef list deltas
    cdef Py_ssize_t taken
    cdef bint is_async, over
    cdef object failure

    def __cinit__(self, config, chunks):
        self.chunks = [chunks] if isinstance(chunks, (str, bytes, bytearray, memoryview)) else chunks
        self.parser, self.deltas = _Collector(), []
        self.parser._set_config(config)
        self.parser.deltas, self.write = self.deltas, self.parser.write

    @property
    def errors(self):
        """What the parser has recovered from so far."""
        return self.parser.errors

    def __iter__(self):
        return self

    def __next__(self):
        with cython.critical_section(self):
            if self.source is None:
                if not hasattr(self.chunks, "__iter__") and hasattr(self.chunks, "__aiter__"):
                    raise TypeError("these chunks are async: write `async for delta in config.stream(...)`")
                self.source = iter(self.chunks)
            while self._needs_input():
                try:
                    self._read(next(self.source, self))
                except Exception as error:
                    self.over, self.failure = True, error
            return self._take(StopIteration)

    def __aiter__(self):
        return self

    async def __anext__(self):
        if self.source is None:
            self.is_async = hasattr(self.chunks, "__aiter__")
            self.source = aiter(self.chunks) if self.is_async else iter(self.chunks)
        while self._needs_input():
            try:
                try:
                    chunk = await self.source.__anext__() if self.is_async else next(self.source, self)
                except StopAsyncIteration:
                    chunk = self
                self._read(chunk)
            except Exception as error:
                self.over, self.failure = True, error
        return self._take(StopAsyncIteration)

    cdef inline bint _needs_input(self) except -1:
        with cython.critical_section(self.deltas):
            return self.taken >= len(self.deltas) and not self.over

    cdef inline int _read(self, chunk) except -1:
        """Write a chunk. `self` in its place means that the source has run out."""
        if chunk is not self:
            self.write(chunk)
        else:
            self.over = True
            self.parser.end(getattr(self.chunks, "finish_reason", None))
        return 0

    cdef object _take(self, stop):
        with cython.critical_section(self.deltas):
            if self.taken == 0 and len(self.deltas) == 1:
                return self.deltas.pop()
            if self.taken < len(self.deltas):
                delta = self.deltas[self.taken]
                self.taken += 1
                if self.taken == len(self.deltas):
                    self.taken = 0
                    del self.deltas[:]
                return delta
        failure, self.failure = self.failure, None
        raise failure or stop
