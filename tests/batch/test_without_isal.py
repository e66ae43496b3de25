"""gzip by the standard library, as on Windows on Arm."""

import gzip
import io
import random
import sys

import pytest

from sxml.batch.readers.compression import compress, decompress

DATA = random.Random(0).randbytes(100_000) + b"a" * 300_000


@pytest.fixture(autouse=True)
def _no_isal(monkeypatch):
    monkeypatch.setitem(sys.modules, "isal", None)


def pieces(archive):
    return decompress(io.BufferedReader(io.BytesIO(archive)), "gzip")


def test_members_and_padding():
    archive = compress(DATA, "gzip")
    assert gzip.decompress(archive) == DATA
    assert b"".join(pieces(archive + b"\0\0" + gzip.compress(DATA))) == DATA * 2


def test_all_before_a_cut_is_given():
    read = []
    with pytest.raises(EOFError):
        read.extend(pieces(gzip.compress(DATA)[:-4]))
    assert b"".join(read) == DATA


def test_damage():
    with pytest.raises(OSError, match="damaged"):
        list(pieces(gzip.compress(DATA)[:-8] + bytes(8)))
