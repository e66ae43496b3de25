"""Short ways to state what a text parses to."""

from sxml import SxmlConfig, Tag
from tests.tags.promises import check_promises


def read(text, legal_tags=None, finish_reason=None, **options):
    """`parse`, after checking that streams by character and by byte agree with it."""
    config = SxmlConfig(legal_tags, **options)
    check_promises(config, text, list(text), finish_reason)
    check_promises(config, text, [bytes([byte]) for byte in text.encode()], finish_reason)
    return config.parse(text, finish_reason)


def sketch(events):
    """Text as it is, and an element as `name[content|child|child]`, with a `!` after one that is cut."""
    return [
        event.content
        if event.is_text
        else f"{event.type}[{'|'.join([event.content, *sketch(event.children)])}]"
        + "!" * (not event.complete)
        for event in events
    ]


def outline(text, legal_tags=None, **options):
    """The sketch of a text, followed by its errors as `(kind, offset)`."""
    events = read(text, legal_tags, **options)
    return sketch(events) + [(error.kind, error.offset) for error in events.errors]


def streaming(name, **options):
    return Tag(name, confirm_at="open", **options)


def write_all(parser, chunks):
    for chunk in chunks:
        parser.write(chunk)
    parser.end()
