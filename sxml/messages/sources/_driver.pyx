"""The two loops, sync and async, that move pieces from a source into the pump, and deltas into an encoder."""

from sxml.messages.decoding._pump cimport Pump


cdef class Driver:
    """A subclass gives `_should_drain()`, and `_end(cause)` for whatever reading the source raises.

    An item is a piece of an encoder's output, or a delta if the encoder is None.
    """

    cdef Pump pump
    cdef readonly object _source, _pieces
    cdef bint is_quiet  # the latest piece has led to no output

    def __init__(self, source, Pump pump not None):
        self._source, self.pump = source, pump

    @property
    def message(self):
        """The message so far."""
        return self._pump().assembler.message

    def close(self):
        self._pump().stop()
        self._source.close()

    async def aclose(self):
        self._pump().stop()
        await self._source.aclose()

    def __iter__(self):
        self._source.require_sync()
        return self._items(None)

    def __next__(self):
        if self._pieces is None:
            self._source.require_sync()
        return next(self._items(None))

    def _items(self, encoder):
        cdef Pump pump = self._pump()
        try:
            while True:
                if (item := pump.pull() if encoder is None else self._encoded(encoder)) is not None:
                    yield item
                    continue
                if pump.done:
                    break
                try:
                    if self._pieces is None:
                        self._pieces = self._source.open()
                    piece = next(self._pieces)
                except BaseException as cause:
                    self._end(cause)
                else:
                    self.is_quiet = True
                    pump.feed(piece)
        except GeneratorExit:
            raise  # the caller left the loop, and may start another
        except BaseException:
            if pump.done:
                self._source.close()
            raise
        self._source.close(self._should_drain())

    def __aiter__(self):
        return self

    def __anext__(self):
        return self._next_item(None)

    async def _next_item(self, encoder):
        cdef Pump pump = self._pump()
        try:
            while (item := pump.pull() if encoder is None else self._encoded(encoder)) is None:
                if pump.done:
                    raise StopAsyncIteration
                try:
                    if self._pieces is None:
                        self._pieces = await self._source.aopen()
                    piece = await self._pieces.__anext__()
                except BaseException as cause:
                    self._end(cause)
                else:
                    self.is_quiet = True
                    pump.feed(piece)
        except GeneratorExit:
            raise  # nothing can be awaited now
        except BaseException as cause:
            if pump.done:
                await self._source.aclose(isinstance(cause, StopAsyncIteration) and self._should_drain())
            raise
        return item

    cdef object _encoded(self, encoder):
        """The encoder's next item. None if that needs more input."""
        output = encoder.output
        while not output:
            if (delta := self.pump.pull()) is not None:
                encoder.write(delta)
            elif self.is_quiet and not self.pump.done:
                self.is_quiet = False
                encoder.keep_alive()
            else:
                return None
        self.is_quiet = False
        return output.popleft()

    cdef Pump _pump(self):
        if self.pump is None:
            raise TypeError("a MessageStream comes from read_stream")
        return self.pump
