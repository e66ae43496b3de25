"""Whole, unstreamed responses and the chat messages inside them, under every known spelling.

    envelopes -> turns -> parts -> calls        all of which fill a `Reply`

Records come from logs and from servers that only resemble the originals. Nothing here raises: what is not
understood goes to `Reply.unknown`. Nothing heavy is imported, since the log reader runs this on every line.
"""

from sxml.messages.spellings.reply import NativeCall, Path, Record, Reply
from sxml.messages.spellings.turns import message_reply

__all__ = ["NativeCall", "Path", "Record", "Reply", "message_reply"]
