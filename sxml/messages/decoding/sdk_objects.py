"""Turn the objects that an SDK yields back into the dicts that its provider sent."""

from typing import Any

import msgspec

# The SDKs' `stream()` helpers add these events to the provider's own. Reading both would double the text.
_DERIVED = ("text", "thinking", "input_json", "signature", "citation", "compaction")
_DERIVED_PREFIXES = ("content.", "refusal.", "tool_calls.", "logprobs.")


def record_of(item: Any) -> dict[str, Any] | None:
    """The wire form of an SDK's object, or None for an event that only repeats others."""
    if isinstance(item, dict):
        kind, inner = item.get("type"), item.get("chunk")
    else:
        fields = getattr(item, "__dict__", {})
        kind, inner = fields.get("type"), fields.get("chunk")
    if kind == "chunk" and inner is not None:
        return record_of(inner)
    if isinstance(kind, str) and (kind in _DERIVED or kind.startswith(_DERIVED_PREFIXES)):
        return None
    record = _plain(item) if hasattr(item, "model_dump") else None
    if record is None:
        try:
            record = msgspec.to_builtins(item, enc_hook=_plain)
        except TypeError:
            record = None
    if not isinstance(record, dict):
        raise TypeError(
            f"a piece of a response is bytes, str, a dict or an SDK's chunk, not {type(item).__name__}"
        )
    return record


def _plain(item: Any) -> Any:
    if hasattr(item, "model_dump"):
        # The SDKs do not validate what servers send, and Pydantic would warn about it.
        return item.model_dump(mode="json", warnings=False)
    return dict(item) if hasattr(item, "keys") else vars(item)
