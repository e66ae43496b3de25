"""Which of the providers' finish reasons mean that the output was cut off."""

CUT_REASONS = frozenset(
    # Token and time limits
    {"length", "model_length", "max_tokens", "max_output_tokens", "max_messages", "continuation"}
    | {"model_context_window_exceeded", "reasoning_deadline_exceeded", "server_timeout", "incomplete"}
    # Filters
    | {"content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii"}
    | {"model_armor"}
    # Failures and interruptions
    | {"error", "failed", "abort", "cancelled", "steered"}
)


def is_cut(finish_reason: str | None) -> bool:
    if finish_reason is None:
        return False
    if not isinstance(finish_reason, str):
        raise TypeError(f"finish_reason is a str such as 'length', or None; got {finish_reason!r}")
    return finish_reason.lower() in CUT_REASONS
