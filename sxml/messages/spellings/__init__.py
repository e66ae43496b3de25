"""Read one chat message, under the field names of any provider or framework.

    reply   `Reply`, which a message is read into
    turns   the fields of a message
    parts   the parts of its content
    calls   the fields of one tool call

Records come from logs and from servers that only resemble the originals, so nothing here raises: what is not
understood goes to `Reply.unknown`. What a provider puts around the message is in `providers`.
"""

from sxml.messages.spellings.reply import NativeCall, Path, Record, Reply
from sxml.messages.spellings.turns import message_reply

__all__ = ["NativeCall", "Path", "Record", "Reply", "message_reply"]
