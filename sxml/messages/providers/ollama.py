"""Ollama's /api/chat and /api/generate, whose every line has the shape of a whole response."""

from __future__ import annotations

from sxml.messages.provider_error import ProviderError
from sxml.messages.providers.envelopes import replies
from sxml.messages.providers.reader import Reader
from sxml.messages.spellings import Record


class OllamaReader(Reader):
    def read(self, event: Record) -> bool:
        if event.get("error"):
            raise ProviderError.from_body(event)
        for reply in replies(event):
            self.add_reply(reply)
        if event.get("done"):
            self.reason = str(event.get("done_reason") or "") or None
            self.add_usage({name: event.get(name) for name in ("prompt_eval_count", "eval_count")})
            self.ended = True
        return self.ended
