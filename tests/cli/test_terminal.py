import pytest

from sxml.cli.terminal import harmless


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J", r"\x1b[2J"),
        ("a\rb\x07\x9b", r"a\x0db\x07\x9b"),
        ("\u202eevil", r"\u202eevil"),
        ("half \ud83d", r"half \ud83d"),
        ("two\n\tlines 日本語 👩‍💻", "two\n\tlines 日本語 👩‍💻"),
    ],
)
def test_controls_are_spelled_out(text, shown):
    assert harmless(text) == shown
