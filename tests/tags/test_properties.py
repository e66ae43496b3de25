"""The promises, over random options, random tag soup, and calls that quote their own markup."""

import random
from collections import Counter

import pytest

from sxml import SxmlError
from tests.tags.calls import check_calls
from tests.tags.promises import check_seed
from tests.tags.soup import random_config, random_soup

BATCH = 50


@pytest.mark.parametrize("first_seed", range(0, 10 * BATCH, BATCH))
def test_promises_hold(first_seed):
    for seed in range(first_seed, first_seed + BATCH):
        check_seed(seed)


def test_a_complete_call_is_the_one_that_was_written():
    for seed in range(3000):
        check_calls(random.Random(seed))


def test_the_soup_reaches_every_kind_of_error():
    rng, kinds = random.Random(0), Counter()
    for _ in range(1000):
        config = random_config(rng)
        for _ in range(5):
            try:
                kinds.update(error.kind for error in config.parse(random_soup(rng, config)).errors)
            except SxmlError as error:
                kinds[error.kind] += 1
    recoveries = {
        "stray_close",
        "mismatched_close",
        "reopened",
        "ambiguous_close",
        "unclosed",
        "unclosed_fence",
        "invalid_json",
    }
    assert kinds.keys() == recoveries | {"max_buffer_size", "max_size"}
