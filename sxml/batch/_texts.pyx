"""From a block's records to the model texts in them: the loop that rows and statistics share."""

cimport cython

from sxml.batch._shortcut cimport Shortcut

from sxml.batch import fields
from sxml.batch.problems import TOO_DEEP, Fault
from sxml.batch.readers.blocks import PlainText
from sxml.batch.records import decode_leniently, strict_decoder

cdef frozenset ABOUT_THE_END = frozenset((*fields.FINISH_KEYS, "status"))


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
            if type(value) is str:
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
    if type(record) is PlainText:
        text = new_text(line, None, fault)
        text.text, text.finish_reason = record.text, record.finish_reason
        return [text]
    try:
        found = finder.find(record)
    except RecursionError:
        return [new_text(line, None, TOO_DEEP)]
    for reply in found:
        text = new_text(line, record, fault)
        if type(reply) is Fault:
            text.fault, reply = reply, reply.rest
        if reply is not None:
            text.text, text.path, text.finish_reason = reply.text, reply.path, reply.finish_reason
            if reply.reasoning or reply.calls or reply.refusal:
                text.native = reply
        texts.append(text)
    return texts
