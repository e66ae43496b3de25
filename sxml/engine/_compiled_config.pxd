from sxml._processor cimport Processor
from sxml.events._events cimport ParseResult
from sxml.syntax._rules cimport Grammar


cdef class ParseCache:
    cdef Grammar grammar
    cdef Processor spare  # from the last parse, for the next to reuse

    cdef inline ParseResult parse(self, text, bint cut)


cdef class CompiledConfig:
    cdef ParseCache cache
    cdef object per_thread  # on free-threaded builds, a `threading.local` with each thread's own cache
