"""Show text from a model or a log on a terminal, without letting it drive the terminal."""

# C0 and C1 controls start escape sequences, the bidirectional controls reorder what is shown, and a lone
# surrogate cannot be encoded.
_UNSAFE = (
    *range(0x20),
    *range(0x7F, 0xA0),
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
    *range(0xD800, 0xE000),
)
_ESCAPES = {
    code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
    for code in _UNSAFE
    if chr(code) not in "\n\t"
}


def harmless(text: str) -> str:
    """Spell out control characters, such as `\\x1b`. Newlines and tabs stay."""
    return text.translate(_ESCAPES)
