"""Token counts, under each provider's names."""

from __future__ import annotations

from typing import Any

# Each entry is one provider's fields, which add up. The first that gives a count is taken.
_INPUT = (
    "prompt_tokens",
    "input_tokens cache_creation_input_tokens cache_read_input_tokens",
    "promptTokenCount toolUsePromptTokenCount prompt_token_count tool_use_prompt_token_count",
    "inputTokens cacheReadInputTokens cacheWriteInputTokens",
    "prompt_eval_count tokens.input_tokens",
)
_OUTPUT = (
    "completion_tokens",
    "output_tokens outputTokens eval_count tokens.output_tokens",
    "candidatesTokenCount thoughtsTokenCount candidates_token_count thoughts_token_count",
)
_CACHED = (
    *("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "cached_tokens"),
    *("prompt_cache_hit_tokens", "cache_read_input_tokens", "cacheReadInputTokens"),
    "cachedContentTokenCount cached_content_token_count",
)
_REASONING = (
    *("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens"),
    *("output_tokens_details.thinking_tokens", "reasoning_tokens", "thoughtsTokenCount thoughts_token_count"),
)


class Usage(dict[str, Any]):
    """The provider's own usage fields, with attributes that mean the same for every provider."""

    __slots__ = ()

    @property
    def input_tokens(self) -> int:
        """The whole prompt, cached tokens included."""
        return self._count(_INPUT)

    @property
    def output_tokens(self) -> int:
        """All that was generated, reasoning included."""
        count, reasoning = self._count(_OUTPUT), self.reasoning_tokens
        # xAI, and Gemini's OpenAI-compatible endpoint, count reasoning in the total alone.
        if (total := self._field("total_tokens")) and (prompt := self.input_tokens):
            return max(count, total - prompt)
        return count + reasoning if reasoning > count else count

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cached_tokens(self) -> int:
        """Those of `input_tokens` that were read from a cache."""
        return self._count(_CACHED)

    @property
    def reasoning_tokens(self) -> int:
        """Those of `output_tokens` that were reasoning."""
        return self._count(_REASONING)

    def to_openai(self) -> dict[str, Any]:
        usage = dict(self) if "prompt_tokens" in self else {}
        usage["prompt_tokens"], usage["completion_tokens"] = self.input_tokens, self.output_tokens
        usage["total_tokens"] = self.total_tokens
        for group, name, count in (
            ("prompt_tokens_details", "cached_tokens", self.cached_tokens),
            ("completion_tokens_details", "reasoning_tokens", self.reasoning_tokens),
        ):
            if count:
                usage[group] = {**(usage[group] if isinstance(usage.get(group), dict) else {}), name: count}
        return usage

    def _count(self, spellings: tuple[str, ...]) -> int:
        return next(filter(None, (sum(map(self._field, names.split())) for names in spellings)), 0)

    def _field(self, name: str) -> int:
        group, _, key = name.rpartition(".")
        holder = self.get(group) if group else self
        count = holder.get(key) if isinstance(holder, dict) else None
        return count if isinstance(count, int) else 0
