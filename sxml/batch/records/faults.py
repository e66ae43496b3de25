"""Why a record gives an error row."""

from typing import NamedTuple


class RecordFault(NamedTuple):
    """Takes the place of a record or a reply that is faulty. `rest` is that value, if it is still usable."""

    kind: str
    message: str
    rest: object = None


TOO_DEEP = RecordFault("bad_json", "the record is nested too deeply to read")


def invalid_utf8(record: object) -> RecordFault:
    return RecordFault(
        "invalid_utf8", "bytes that are not UTF-8 were read as U+FFFD; save the file as UTF-8", record
    )


def too_large(limit: int) -> RecordFault:
    return RecordFault("max_record_size", f"the record is larger than max_record_size ({limit:,} bytes)")
