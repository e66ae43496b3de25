"""Which failures are worth another try. No SDK is imported: errors are told by name and shape."""

from __future__ import annotations

from email.utils import parsedate_to_datetime
from time import time
from typing import Literal

from sxml.errors import LimitError, SxmlError

Verdict = Literal["transient", "permanent", "unstreamable"]

_TRANSPORT_ERRORS = frozenset(
    {"ConnectionError", "TimeoutError", "gaierror", "SSLEOFError", "IncompleteRead", "URLError"}
    | {"APIConnectionError", "TransportError", "DecodingError"}  # openai and anthropic; httpx
    | {"Timeout", "ChunkedEncodingError", "ProtocolError"}  # requests and urllib3
    | {"ClientConnectionError", "ClientPayloadError"}  # aiohttp
)
_PERMANENT_CODES = frozenset(
    {"insufficient_quota", "invalid_api_key", "context_length_exceeded", "model_not_found", "invalid_prompt"}
    | {"invalid_request_error", "authentication_error", "permission_error", "billing_error"}
    | {"not_found_error", "request_too_large", "content_filter", "content_policy_violation"}
    | {"invalid_argument", "unauthenticated", "permission_denied", "not_found", "failed_precondition"}
    | {"unknown_format"}
)


def classify(error: BaseException) -> Verdict | None:
    """None for an exception of neither a provider nor the network: a bug, to show as it is."""
    names = {ancestor.__name__ for ancestor in type(error).__mro__}
    codes = {str(getattr(error, name, None)).lower() for name in ("kind", "code", "type")}
    status = _status(error)
    if status == 400 and _parameter(error) == "stream":
        return "unstreamable"
    if status is not None:
        is_transient = status in (408, 409, 429) or (status >= 500 and status != 501)
        refused = "insufficient_quota" in codes or _header(error, "x-should-retry") == "false"
        return "transient" if is_transient and not refused else "permanent"
    if names & _TRANSPORT_ERRORS:
        return "transient"
    if isinstance(error, SxmlError) or names & {"APIError", "ResponseError"}:
        # The request was accepted and then broke, so only a reason that is known to last stops the retries.
        return "permanent" if codes & _PERMANENT_CODES or isinstance(error, LimitError) else "transient"
    return None


def retry_after(error: BaseException | None) -> float:
    """The seconds that the server asked to wait; 0 if it did not ask."""
    try:
        if milliseconds := _header(error, "retry-after-ms"):
            return max(0.0, float(milliseconds) / 1000)
        text = _header(error, "retry-after") or "0"
        return max(0.0, parsedate_to_datetime(text).timestamp() - time() if ":" in text else float(text))
    except ValueError:
        return 0.0


def _status(error: BaseException) -> int | None:
    places = [getattr(error, name, None) for name in ("status_code", "status", "code")]
    places.append(getattr(getattr(error, "response", None), "status_code", None))
    return next((status for status in places if isinstance(status, int) and 400 <= status < 600), None)


def _parameter(error: BaseException) -> object:
    body = getattr(error, "body", None)
    body = body.get("error", body) if isinstance(body, dict) else None
    return body.get("param") if isinstance(body, dict) else None


def _header(error: BaseException | None, name: str) -> str | None:
    for holder in (error, error and error.__cause__):
        headers = getattr(getattr(holder, "response", holder), "headers", None)
        if hasattr(headers, "get") and isinstance(value := headers.get(name), str):  # type: ignore[union-attr]
            return value
    return None
