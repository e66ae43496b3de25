"""What a release pickled opens in every later one. Add a file for a new layout; never rewrite an old one."""

import pickle
from pathlib import Path

TEXT = 'é <call id=1><args>{"n": [1]}</args></call><think>cut'


def test_a_config_and_its_events_from_0_1():
    config, events = pickle.loads(Path(__file__).with_name("stored-0.1.pickle").read_bytes())
    assert [event.to_tree() for event in events] == [event.to_tree() for event in config.parse(TEXT)]
    assert events.find("args").value == {"n": [1]}
    assert [(error.kind, error.offset) for error in events.errors] == [("unclosed", 43)]
    assert config.ignore_case
