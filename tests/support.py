"""What several test modules need: the optional folder of real model output, and ways to cut a text."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("SXML_DATA", ROOT.parent / "shared" / "data"))

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no real model output; set SXML_DATA")


def random_split(text, rng, longest=8):
    """Cut a str or bytes into pieces of random length, empty ones included."""
    pieces, start = [], 0
    while start < len(text):
        size = rng.randint(0, longest)
        pieces.append(text[start : start + size])
        start += size
    return pieces


def splits(text):
    """Whole, by character, by byte, and cut in two at every place."""
    yield [text]
    yield list(text)
    yield [bytes([byte]) for byte in text.encode()]
    for cut in range(1, min(len(text), 200)):
        yield [text[:cut], text[cut:]]
