"""An input is two bytes that pick the options, two that pick the split, and then the text itself.

So a mutation of the text leaves the options alone, and the other way round.
"""

import random


def pack(options, body):
    return options.to_bytes(2) + (options * 7919 % 2**16).to_bytes(2) + body


def unpack(data):
    """The number of the options, the generator of the split, and the body."""
    return int.from_bytes(data[:2]), random.Random(data[2:4]), data[4:]


class Choices(random.Random):
    """A generator that draws from the input, so that a small mutation changes one choice."""

    def __new__(cls, data):
        return super().__new__(cls)

    def __init__(self, data):
        super().__init__(len(data))
        self._bytes = iter(data)

    def getrandbits(self, count):
        byte = next(self._bytes, None) if count <= 8 else None
        return super().getrandbits(count) if byte is None else byte % 2**count

    def random(self):
        return self.getrandbits(8) / 256
