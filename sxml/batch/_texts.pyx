"""From a block's records to the model texts in them: the loop that rows and statistics share."""

cimport cython

from sxml.batch._literals cimport Literals
from sxml.batch._shortcut cimport Shortcut

from sxml.batch import endings, shapes, stored, transcripts
from sxml.batch.problems import TOO_DEEP, Fault
from sxml.batch.readers.blocks import PlainText
from sxml.batch.records import decode_leniently, strict_decoder

cdef frozenset ABOUT_THE_END = endings.FINISH_KEYS
cdef Literals WRAPPED_STARTS = Literals((*stored.STARTS, *transcripts.STARTS))
cdef Literals TURN_HEADERS = transcripts.HEADERS


cpdef bint is_plain(str text) except -1:
    """It is surely no stored response and no transcript, so it is the model's text as it stands."""
    return not WRAPPED_STARTS.begins(text) and not TURN_HEADERS.occurs_in(text, 0, len(text))


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Text:
    """One model text and where it was found, or the fault that stands in its place."""


def read_texts(list records not None, Py_ssize_t first_line, finder):
    cdef Py_ssize_t line = first_line - 1
    cdef Text text
    decode = strict_decoder(finder.needed_keys)
    key = finder.only_key
    key_path = (key,)
    cdef Shortcut shortcut = None if key is None else Shortcut(key, decode)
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
        if key is not None and type(record) is dict and ABOUT_THE_END.isdisjoint(record):
            value = (<dict> record).get(key)
            if type(value) is str and is_plain(<str> value):
                text = new_text(line, record, None)
                text.text, text.path = value, key_path
                yield text
                continue
        yield from find_texts(line, record, finder)


cdef Text new_text(Py_ssize_t line, record, fault):
    cdef Text text = Text.__new__(Text)
    text.line, text.record, text.fault = line, record, fault
    return text


cdef list find_texts(Py_ssize_t line, record, finder):
    cdef Text text
    cdef list texts = []
    fault = None
    if type(record) is Fault:
        fault, record = record, record.rest
        if record is None:
            return [new_text(line, None, fault)]
    try:
        if type(record) is PlainText:
            found, record = shapes.read_text(record.text, record.finish_reason), None
        else:
            found = finder.find(record)
    except RecursionError:
        return [new_text(line, None, TOO_DEEP)]
    for reply in found:
        text = new_text(line, record, fault)
        if type(reply) is Fault:
            text.fault, reply = reply, reply.rest
        if reply is not None:
            text.text, text.path, text.finish_reason = reply.text, reply.path, reply.finish_reason
            if record is None:
                text.path = reply.path or None
            if reply.unknown or reply.skipped:
                text.fault = text.fault or shapes.not_understood(reply)
            if reply.reasoning or reply.calls or reply.refusal:
                text.native = reply
        texts.append(text)
    return texts
