"""The content of a reply, piece by piece."""

from sxml.messages._assembler import MessageDelta
from sxml.messages.encoders.base import LATE_CLOSER, BlockEncoder


class TextEncoder(BlockEncoder[str]):
    def write(self, delta: MessageDelta) -> None:
        if (kind := delta.kind) == "content":
            self.output.append(delta.text)
        if kind != self._block:  # only the start of a block can repeat text
            super().write(delta)

    def on_repeated_text(self, delta: MessageDelta) -> None:
        if delta.kind == "reasoning":
            self.output.append(LATE_CLOSER)
