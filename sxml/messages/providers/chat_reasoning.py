"""Join the streamed pieces of OpenRouter's `reasoning_details` and LiteLLM's `thinking_blocks`.

A signature covers a whole block, so the provider refuses the pieces if they come back apart.
"""

from __future__ import annotations

from sxml.messages._router import Router
from sxml.messages.spellings.reply import Record, as_text, records_in

_TEXT_KEYS = {"reasoning.text": "text", "reasoning.summary": "summary", "thinking": "thinking"}  # by type
_POINTER_SIZE = 8


class SignedReasoning:
    def __init__(self, out: Router) -> None:
        self.out = out
        self.drafts: list[tuple[Record, list[str]]] = []  # a block's fields, and the pieces of its text

    def add(self, fragments: object) -> str:
        """Returns the text that is new."""
        return "".join(map(self._add_fragment, records_in(fragments)))

    def blocks(self) -> list[Record]:
        return [
            block | {_text_key(block): "".join(pieces)} if pieces else block for block, pieces in self.drafts
        ]

    def _add_fragment(self, fragment: Record) -> str:
        key = _text_key(fragment)
        if not (key and self.drafts and _continues(self.drafts[-1][0], fragment)):
            self.out.note(fragment)
            self.drafts.append((dict(fragment), []))
        block, pieces = self.drafts[-1]
        for name, value in fragment.items():
            if value and name != key and not block.get(name):
                self.out.note(value)
                block[name] = value
        text = as_text(fragment.get(key or "text"))
        if not text or (fragment.get("signature") and text == "".join(pieces)):  # the signed text, over again
            return ""
        if key:
            self.out.note(text, _POINTER_SIZE)
            pieces.append(text)
        return text


def _text_key(fragment: Record) -> str:
    return _TEXT_KEYS.get(as_text(fragment.get("type")), "")


def _continues(block: Record, fragment: Record) -> bool:
    is_same = all(block.get(name) == fragment.get(name) for name in ("type", "index"))
    return is_same and not block.get("signature")
