"""The providers' finish reasons, in OpenAI's words. One that is not listed never counts as success."""

from typing import Any

_WORDS = {
    "stop": "stop end_turn stop_sequence completed complete eos eos_token",
    "tool_calls": "tool_calls tool_use function_call",
    "length": "length model_length max_tokens max_output_tokens model_context_window_exceeded",
    "content_filter": "content_filter refusal safety recitation blocklist prohibited_content spii "
    "model_armor image_safety",
}
_TRANSLATIONS = {native: word for word, natives in _WORDS.items() for native in natives.split()}


def translate(reason: str | None) -> str | None:
    return _TRANSLATIONS.get(reason.lower(), reason) if reason else None


def is_clean(reason: str | None) -> bool:
    """Whether an output that ended for this reason is whole. No reason says nothing against it."""
    return translate(reason) in (None, "stop", "tool_calls")


def is_cut(reason: str | None) -> bool:
    """The opposite, for a reason that the caller passed."""
    if reason is not None and not isinstance(reason, str):
        raise TypeError(f"finish_reason is a str such as 'length', or None; got {reason!r}")
    return not is_clean(reason)


def finish_reason_of(reason: str | None, has_good_call: bool, has_cut_call: bool) -> str | None:
    """Servers say "stop" despite calls, and "tool_calls" despite a cut one: the calls themselves decide."""
    word = translate(reason)
    if word == "tool_calls" and has_cut_call:
        return "length"
    if word in ("stop", "tool_calls"):
        return "tool_calls" if has_good_call and not has_cut_call else "stop"
    return word


def finish_reason_in(record: dict[str, Any]) -> str | None:
    """The reason that a choice, a message or a log's record states, under any of its spellings."""
    reason = record.get("finish_reason") or record.get("stop_reason")
    return reason if isinstance(reason, str) else None


REASON_KEYS = ("finish_reason", "stop_reason")
