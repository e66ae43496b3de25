"""Repair of a large sloppy text: its time and its peak memory, for each character."""

import tracemalloc

from sxml import parse_json

TEXT = (
    "["
    + "".join(f"{{id: {n}, 'name': 'item {n}', 'tags': ('a', 'b'), 'ok': True,}}," for n in range(20_000))
    + "]"
)


def test_repair(race):
    parse_json("{a: 1}")
    tracemalloc.start()
    parse_json(TEXT)
    notes = {"peak bytes a character": round(tracemalloc.get_traced_memory()[1] / len(TEXT), 1)}
    tracemalloc.stop()
    work = f"Repair {len(TEXT) / 1e6:.1f} MB of Python-style JSON"
    items = race(work, "sxml", lambda: parse_json(TEXT), count=len(TEXT), unit="char", rounds=5, notes=notes)
    assert items[-1] == {"id": 19_999, "name": "item 19999", "tags": ["a", "b"], "ok": True}
