"""Calls in every dialect, damaged or cut: a good call must be one that was written."""

import random

from fuzz.inputs import Choices
from tests.dialects.oracle import check_no_guess

WORDS = []


def seeds():
    return (random.Random(number).randbytes(96) for number in range(200))


def check(data):
    check_no_guess(Choices(data))
