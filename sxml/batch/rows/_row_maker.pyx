"""Parse each text, and describe its row to a `Writer`. The `Layout` says which columns the row has."""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX

from sxml.events._content cimport Content
from sxml.events._events cimport COMPLETE, Event, ParseResult
from sxml.events._faults cimport Fault, Faults, fault_error, new_faults
from sxml.batch.rows._elements cimport ElementPicker
from sxml.batch.records._texts cimport ModelText
from sxml.batch.rows._writer cimport Writer

from sxml.batch.records._texts import read_texts
from sxml.batch.records.decoding import decoded
from sxml.batch.records.faults import RecordFault
from sxml.batch.rows.message_columns import native_columns
from sxml.batch.rows.summary import Summary
from sxml.errors import LimitError, ParseError, SxmlError


cpdef tuple parse_or_salvage(parse, text, finish_reason, bint may_be_json=False):
    """The events, and the error that stopped the parse if one did. That is also the last of their errors."""
    try:
        events = parse(text, finish_reason)
        if may_be_json:
            refuse_escaped(events, text)
        return events, None
    except SxmlError as error:
        events, error.partial = error.partial, None
        if type(events) is not ParseResult:  # a handler raised it
            raise
        errors = [*events.errors, error.with_traceback(None)]
        (<ParseResult> events).faults = new_faults()
        (<ParseResult> events).faults.made = errors
        return events, error


cdef int refuse_escaped(ParseResult events, str text) except -1:
    """An element inside a JSON string still has the string's escapes, so its content may be wrong."""
    cdef Event event
    for event in events:
        if event.tag is not None and event.start and "\\" in text[event.start:event.end]:
            if type(decoded(text)) is RecordFault:
                break
            message = f"<{event.tag}> is inside a JSON string, and has its escapes; decode the text first"
            error = ParseError(message, "ambiguous_json", event.start)
            error.partial = events
            raise error
    return 0


def joined(list parts not None, list errors not None):
    """One result for the turns of a text. Each part is a turn's events, and where that turn starts."""
    cdef ParseResult whole = ParseResult(), events
    cdef Event event
    cdef Py_ssize_t shift, index
    for events, shift in parts:
        waiting = list(events)
        for event in waiting:
            event.start, event.end = event.start + shift, event.end + shift
            event.content_start, event.content_end = event.content_start + shift, event.content_end + shift
            waiting.extend(event.child_events())
        for index in range(0 if events.faults is None else events.faults.count):
            events.faults.notes[index].offset += shift
        whole.extend(events)
        errors.extend(events.errors)
    whole.faults = new_faults()
    whole.faults.made = errors
    return whole


def make_rows(layout, new_writer, list records not None, str file not None, Py_ssize_t first_line):
    """The rows of one block of records, in the form that the writer gives them, and their `Summary`."""
    cdef Writer writer = <Writer?> new_writer()
    summary = Summary()
    cdef RowMaker maker = RowMaker(layout, file, writer, summary)
    for text in read_texts(records, first_line, layout.finder):
        maker.write_row(<ModelText?> text)
    summary.rows += maker.rows
    summary.broken += maker.broken
    summary.format_errors.update(maker.format_errors)
    return writer.finish(), summary


@cython.final
@cython.internal
cdef class RowMaker:
    cdef Writer out
    cdef ElementPicker picker
    cdef object layout, parse, messages, summary
    cdef str file
    cdef bint shows_file, shows_path, extract
    cdef list kept, tag_columns
    cdef Py_ssize_t rows, broken
    cdef dict format_errors
    cdef list kinds  # of the errors in this row
    cdef dict wordings  # a fault without its offset -> its kind, and its message around the offset

    def __cinit__(self, layout, str file, Writer out, summary):
        self.layout, self.file, self.out, self.summary = layout, file, out, summary
        self.parse, self.messages = layout.config.parse, layout.messages
        self.shows_file, self.shows_path, self.extract = layout.shows_file, layout.shows_path, layout.extract
        self.kept = [(column, field, None if field.path else field.key) for column, field in layout.kept]
        self.picker = ElementPicker(layout.config)
        self.tag_columns = list(layout.tag_columns.items())
        self.format_errors, self.kinds, self.wordings = {}, [], {}

    cdef int write_row(self, ModelText text) except -1:
        cdef ParseResult events = None
        cdef dict columns = None
        cdef list errors = None
        cdef Faults noted = None
        stopper = None
        if text.text is None:
            pass
        elif self.messages is not None:
            columns, errors, stopper = self.messages.read(text)
        else:
            events, stopper = parse_or_salvage(self.parse, text.text, text.finish_reason, text.may_be_json)
            if stopper is None:
                noted = events.faults
            else:
                errors = events.errors
            if text.native is not None:
                columns, refused = native_columns(text.native)
                if refused is not None:
                    errors, stopper = [*(errors or ()), refused], stopper or refused

        self.out.start_object()
        self.write_origin(text, text.fault is not None or stopper is not None)
        if events is None:
            pass
        elif self.extract:
            self.write_extracted(events, text)
        else:
            self.out.key("events")
            write_trees(self.out, events)
        if columns is not None:
            for name, value in columns.items():
                put(self.out, name, value)
        self.write_errors(text, noted, errors, stopper)
        self.rows += 1
        return self.out.end_row()

    cdef int write_origin(self, ModelText text, bint is_unreadable) except -1:
        if self.shows_file or is_unreadable:
            put(self.out, "file", self.file)
        put_number(self.out, "line", text.line)
        if text.path is not None and (self.shows_path or len(text.path) > 1):
            put(self.out, "path", self.layout.format_path(text.path))
        for column, field, key in self.kept:
            if key is not None and type(text.record) is dict:
                put(self.out, column, (<dict> text.record).get(key))
            else:
                put(self.out, column, field.value_for(text.record, text.path or ()))
        if text.finish_reason is not None:
            put(self.out, "finish_reason", text.finish_reason)
        return 0

    cdef int write_extracted(self, ParseResult events, ModelText text) except -1:
        cdef Writer out = self.out
        cdef Event event
        cdef str source = text.text
        cdef list elements = self.picker.elements(events, text)
        out.key("text")
        out.start_string()
        for item in <list> events:
            event = <Event?> item
            if event.tag is None:
                add_content(out, event)
            elif self.picker.is_draft(event):
                out.add_span(source, event.start, event.end)
        out.end_string()
        for name, column in self.tag_columns:
            self.write_column(column, name, elements, source)
        if not self.tag_columns:  # any name is a tag
            by_name = {}
            for event in elements:
                by_name.setdefault(event.tag, []).append(event)
            for name, named in by_name.items():
                self.write_column(self.layout.tag_column(name), name, named, source)
        out.key("incomplete")
        out.start_list()
        for event in elements:
            if event.status != COMPLETE:
                out.start_object()
                put(out, "tag", event.tag)
                out.key("content")
                self.write_element(event, source)
                out.end_object()
        return out.end_list()

    cdef int write_column(self, str column, str tag, list elements, str source) except -1:
        cdef Event event
        self.out.key(column)
        self.out.start_list()
        for event in elements:
            if event.status == COMPLETE and event.tag == tag:
                self.write_element(event, source)
        return self.out.end_list()

    cdef inline int write_element(self, Event event, str source) except -1:
        if event.child_count:
            return self.out.value(self.picker.verbatim(event, source))
        return write_content(self.out, event)

    cdef int write_errors(self, ModelText text, Faults noted, list errors, stopper) except -1:
        cdef Writer out = self.out
        cdef Py_ssize_t index
        out.key("errors")
        out.start_list()
        if text.fault is not None:
            out.value({"kind": text.fault.kind, "offset": None, "message": text.fault.message})
            self.summary.count_unreadable(text.fault.kind, self.file, text.line, text.fault.message)
        elif stopper is not None:
            self.summary.count_unreadable(stopper.kind, self.file, text.line, str(stopper))
        for index in range(0 if noted is None else noted.count):
            self.count_kind(self.write_noted_error(noted.notes + index))
        for error in errors or ():
            out.value(error.to_dict())
            if not isinstance(error, LimitError):
                self.count_kind(error.kind)
        if self.kinds:
            self.broken += 1
            del self.kinds[:]
        return out.end_list()

    cdef int count_kind(self, kind) except -1:
        if kind not in self.kinds:
            self.kinds.append(kind)
            self.format_errors[kind] = self.format_errors.get(kind, 0) + 1
        return 0

    cdef str write_noted_error(self, const Fault *fault):
        """A model stuck in a loop makes errors by the thousand, so each wording is made only once."""
        cdef Writer out = self.out
        cdef str kind, before, after
        key = (<int> fault.kind, <object> fault.tag, <object> fault.detail)
        wording = self.wordings.get(key)
        if wording is None:
            error = fault_error(fault.kind, PY_SSIZE_T_MAX, <object> fault.tag, <object> fault.detail)
            before, _, after = str(error).partition(str(PY_SSIZE_T_MAX))
            wording = self.wordings[key] = (error.kind, before, after)
        kind, before, after = <tuple> wording
        out.start_object()
        put(out, "kind", kind)
        put_number(out, "offset", fault.offset)
        out.key("message")
        out.start_string()
        out.add_span(before, 0, len(before))
        out.add_digits(fault.offset)
        out.add_span(after, 0, len(after))
        out.end_string()
        out.end_object()
        return kind


cdef inline int put(Writer out, str key, value) except -1:
    out.key(key)
    return out.value(value)


cdef inline int put_number(Writer out, str key, Py_ssize_t number) except -1:
    out.key(key)
    return out.number(number)


cdef int add_content(Writer out, Event event) except -1:
    """Most contents are one span of the input, which need not be copied first."""
    cdef Content own = event.own_text
    cdef str content
    if own.store != NULL and type(<object> own.store) is str:
        return out.add_span(<str> own.store, own.offset, own.offset + own.length)
    content = event.text()
    return out.add_span(content, 0, len(content))


cdef int write_content(Writer out, Event event) except -1:
    out.start_string()
    add_content(out, event)
    return out.end_string()


cdef int write_trees(Writer out, ParseResult events) except -1:
    """As `Event.to_tree()`, without empty `attrs` and `children`."""
    cdef Event event
    cdef list waiting = (<list> events)[::-1]  # None marks the end of an element's children
    out.start_list()
    while waiting:
        event = waiting.pop()
        if event is None:
            out.end_list()
            out.end_object()
            continue
        out.start_object()
        put(out, "type", event.type)
        out.key("content")
        write_content(out, event)
        if event.rare is not None and event.rare.attrs:
            put(out, "attrs", dict(event.attrs))
        if event.rare is not None and event.rare.value is not None:
            put(out, "value", event.rare.value)
        put(out, "complete", event.status == COMPLETE)
        put(out, "is_text", event.tag is None)
        put_number(out, "start", event.start)
        put_number(out, "end", event.end)
        put_number(out, "content_start", event.content_start)
        put_number(out, "content_end", event.content_end)
        if event.child_count:
            out.key("children")
            out.start_list()
            waiting.append(None)
            waiting.extend(event.child_events()[::-1])
        else:
            out.end_object()
    return out.end_list()
