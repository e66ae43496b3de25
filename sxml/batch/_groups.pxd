# JSON strings are read and written a group of characters at a time. A loop of fixed length sets a byte
# to 1 for each character that needs care, which compilers turn into vector instructions.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

cdef extern from "Python.h":
    enum: PY_LITTLE_ENDIAN

# Where the processor gathers the flags in one instruction, the next group starts sooner.
cdef extern from *:
    """
    #if defined(__SSE2__) && defined(__GNUC__)
    #include <emmintrin.h>
    #define HAS_FLAG_BITS 1
    #define flag_bits(flags) _mm_movemask_epi8(_mm_slli_epi64(_mm_loadu_si128((const __m128i *)(flags)), 7))
    #define lowest_bit(bits) __builtin_ctz(bits)
    #else
    #define HAS_FLAG_BITS 0
    #define flag_bits(flags) 0
    #define lowest_bit(bits) 0
    #endif
    """
    bint HAS_FLAG_BITS
    unsigned int flag_bits(const uint8_t *flags) noexcept nogil
    unsigned int lowest_bit(unsigned int bits) noexcept nogil

cdef enum:
    GROUP = 16


cdef inline bint none_flagged(const uint8_t *flags) noexcept nogil:
    cdef uint64_t[2] words
    if HAS_FLAG_BITS:
        return not flag_bits(flags)
    memcpy(words, flags, GROUP)
    return not words[0] | words[1]


cdef inline Py_ssize_t first_flagged(const uint8_t *flags) noexcept nogil:
    cdef uint64_t[2] words
    cdef Py_ssize_t index = 0
    if HAS_FLAG_BITS:
        return lowest_bit(flag_bits(flags))
    if not PY_LITTLE_ENDIAN:
        while not flags[index]:
            index += 1
        return index
    memcpy(words, flags, GROUP)
    return lowest_byte(words[0]) + (words[0] == 0) * (8 + lowest_byte(words[1]))


cdef inline Py_ssize_t lowest_byte(uint64_t word) noexcept nogil:
    # The lowest 1 shifts the constant so that its place lands in the top byte.
    return <Py_ssize_t> (((word & (0 - word)) * <uint64_t> 0x0001020304050607ULL) >> 56)
