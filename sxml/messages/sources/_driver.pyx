"""The two loops, sync and async, that move pieces from a source into the pump."""

from sxml.messages._assembler cimport MessageDelta
from sxml.messages.decoding._pump cimport Pump


cdef class Driver:
    """A subclass gives `_should_drain()`, and `_end(cause)` for whatever reading the source raises."""

    cdef Pump pump
    cdef object source
    cdef readonly object _pieces
    cdef bint in_piece  # one has been fed, and no step has marked its end

    def __init__(self, source, Pump pump not None):
        self.source, self.pump = source, pump

    def __iter__(self):
        return self._steps(False)

    def __next__(self):
        if self._pieces is None:
            self.source.require_sync()
        return next(self._deltas(False))

    def _steps(self, bint mark_pieces):
        """The deltas. With `mark_pieces`, None follows each piece, before the wait for the next."""
        self.source.require_sync()
        return self._deltas(mark_pieces)

    def _deltas(self, bint mark_pieces):
        cdef Pump pump = self._pump()
        cdef MessageDelta delta
        try:
            while True:
                if (delta := pump.pull()) is not None:
                    yield delta
                    continue
                if pump.done:
                    break
                if mark_pieces and self.in_piece:
                    self.in_piece = False
                    yield None
                    continue
                try:
                    if self._pieces is None:
                        self._pieces = self.source.open()
                    piece = next(self._pieces)
                except BaseException as cause:
                    self._end(cause)
                else:
                    self.in_piece = True
                    pump.feed(piece)
        except GeneratorExit:
            raise  # the caller left the loop, and may start another
        except BaseException:
            if pump.done:
                self.source.close()
            raise
        self.source.close(self._should_drain())

    def __aiter__(self):
        return self

    def __anext__(self):
        return self._astep(False)

    async def _astep(self, bint mark_pieces):
        cdef Pump pump = self._pump()
        cdef MessageDelta delta
        try:
            while (delta := pump.pull()) is None:
                if pump.done:
                    raise StopAsyncIteration
                if mark_pieces and self.in_piece:
                    self.in_piece = False
                    break
                try:
                    if self._pieces is None:
                        self._pieces = await self.source.aopen()
                    piece = await self._pieces.__anext__()
                except BaseException as cause:
                    self._end(cause)
                else:
                    self.in_piece = True
                    pump.feed(piece)
        except GeneratorExit:
            raise  # nothing can be awaited now
        except BaseException as cause:
            if pump.done:
                await self.source.aclose(isinstance(cause, StopAsyncIteration) and self._should_drain())
            raise
        return delta

    cdef Pump _pump(self):
        if self.pump is None:
            raise TypeError("a MessageStream comes from read_stream")
        return self.pump
