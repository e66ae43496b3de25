"""What can go wrong with a log: a fault of one record, or a reason to stop the run."""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class BatchError(ValueError):
    """The run cannot start or go on. A fault in one record never raises: it becomes an error row."""


class Fault(NamedTuple):
    """Stands in for a record that cannot be read. `rest` is the record, if it can be used all the same."""

    kind: str
    message: str
    rest: object = None


TOO_DEEP = Fault("bad_json", "the record is nested too deeply to read")


def invalid_utf8(record: object) -> Fault:
    return Fault(
        "invalid_utf8", "bytes that are not UTF-8 were read as U+FFFD; save the file as UTF-8", record
    )


def too_large(limit: int) -> Fault:
    return Fault("max_record_size", f"the record is larger than max_record_size ({limit:,} bytes)")


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise BatchError(
            f'this needs {package}: run `pip install ".[{extra}]"` in the sxml checkout'
        ) from error
