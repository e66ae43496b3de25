"""From a block's records to the model texts in them: the loop that rows and statistics share."""

cimport cython

from sxml.batch._marker_set cimport MarkerSet
from sxml.batch.records._shortcut cimport LongTextDecoder

from sxml.batch.records import templates
from sxml.batch.records.faults import TOO_DEEP, RecordFault
from sxml.batch.records.decoding import PlainText, decode_leniently, strict_decoder

# How a response starts that is stored as JSON, as a Python literal, or as server-sent events.
cdef list STORED_STARTS = [first + second for first in "{[" for second in "\"'{[ \t\r\n"]
STORED_STARTS += ['"{', '"[', '"\\', "data:", "event:"]
cdef MarkerSet WRAPPED_STARTS = MarkerSet((*STORED_STARTS, *templates.STARTS))
cdef MarkerSet TURN_HEADERS = templates.HEADERS
cdef object log_shapes = None, search = None, stored = None  # loaded for the first text that is not plain


cpdef bint is_plain(str text) except -1:
    """A quick check that the text is neither a stored response nor a transcript."""
    return not WRAPPED_STARTS.begins(text) and not TURN_HEADERS.occurs_in(text, 0, len(text))


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class ModelText:
    """One model text and where it was found, or the fault that stands in its place."""


def read_texts(list records not None, Py_ssize_t first_line, finder):
    cdef Py_ssize_t line = first_line - 1
    cdef ModelText text
    decode = strict_decoder(finder.needed_keys)
    key = finder.only_key
    key_path = (key,)
    cdef frozenset rare_keys = finder.keys_about_text - {"finish_reason"}
    cdef LongTextDecoder shortcut = None if key is None else LongTextDecoder(key, decode)
    for record in records:
        line += 1
        if shortcut is not None and type(record) is bytes:
            record = shortcut.read(<bytes> record) or record
        if type(record) is bytes:
            try:
                record = decode(record)
            except (ValueError, RecursionError):
                if not record.strip():
                    continue
                record = decode_leniently(record)
        if key is not None and type(record) is dict and rare_keys.isdisjoint(record):
            value, reason = (<dict> record).get(key), (<dict> record).get("finish_reason")
            is_usual = reason is None or reason == "stop" or reason == "length"
            if is_usual and type(value) is str and is_plain(<str> value):
                text = new_text(line, record, None)
                text.text, text.path, text.finish_reason = value, key_path, reason
                yield text
                continue
        yield from find_texts(line, record, finder)


cdef ModelText new_text(Py_ssize_t line, record, fault):
    cdef ModelText text = ModelText.__new__(ModelText)
    text.line, text.record, text.fault = line, record, fault
    return text


cdef list find_texts(Py_ssize_t line, record, finder):
    cdef ModelText text
    cdef list texts = []
    global log_shapes, search, stored
    if stored is None:
        from sxml.batch.records import log_shapes, search, stored
    fault = None
    if type(record) is RecordFault:
        fault, record = record, record.rest
        if record is None:
            return [new_text(line, None, fault)]
    try:
        if type(record) is PlainText:
            found, record = log_shapes.read_text(record.text, record.finish_reason), None
        else:
            found = search.find(finder.fields, record)
    except RecursionError:
        return [new_text(line, None, TOO_DEEP)]
    for reply in found:
        text = new_text(line, record, fault)
        if type(reply) is RecordFault:
            text.fault, reply = reply, reply.rest
        if reply is not None:
            text.text, text.path, text.finish_reason = reply.text, reply.path, reply.finish_reason
            text.commentary, text.may_be_json = reply.commentary, type(reply) is stored.JsonLikeText
            if record is None:
                text.path = reply.path or None
            if reply.unknown or reply.skipped:
                text.fault = text.fault or log_shapes.not_understood(reply)
            if reply.reasoning or reply.calls or reply.refusal:
                text.native = reply
        texts.append(text)
    return texts
