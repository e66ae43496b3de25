# Decodes the chunks that come as bytes.

from sxml._processor cimport Processor
from sxml.base._text cimport Utf8Decoder
from sxml.events._faults cimport INVALID_UTF8


cdef inline str decode_chunk(Processor processor, Utf8Decoder decoder, chunk, bint last):
    """Return the text to parse. At the first bad byte, parse what precedes it and report the fault."""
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
    return decode_chunk(processor, decoder, chunk, last)[len(valid):]
