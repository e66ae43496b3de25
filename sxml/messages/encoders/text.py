"""The content of a reply, piece by piece."""

from sxml.messages._assembler import MessageDelta
from sxml.messages.encoders.base import LATE_CLOSER, BlockEncoder


class TextEncoder(BlockEncoder[str]):
    def on_text(self, delta: MessageDelta) -> None:
        if delta.kind == "content":
            self.output.append(delta.text)

    def on_repeated_text(self, delta: MessageDelta) -> None:
        self.output.append(delta.text if delta.kind == "content" else LATE_CLOSER)
