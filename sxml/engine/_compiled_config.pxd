from sxml._processor cimport Processor
from sxml.syntax._rules cimport Grammar


cdef class CompiledConfig:
    cdef Grammar grammar
    cdef Processor spare  # from the last parse, for the next to reuse
    cdef object per_thread  # on free-threaded builds, a `threading.local` with a copy for each thread
