from tests.messages.wire import DONE, chunk, sse


def said(text, finish="stop"):
    """A stream of this content, in small tokens. With no `finish` it is left open."""
    body = sse(chunk(content=text[at : at + 4]) for at in range(0, len(text), 4))
    return body + sse([chunk(finish)]) + DONE if finish else body
