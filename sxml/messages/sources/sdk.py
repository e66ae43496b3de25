"""What sxml knows of the providers' SDKs. It imports none, and recognises their objects by name."""

import sys
from typing import Any

from sxml.messages.provider_error import ProviderError


def sdk_of(thing: object) -> str:
    return type(thing).__module__.partition(".")[0]


def unread_response(stream: Any, is_ours: bool) -> Any:
    """The HTTP response under an SDK's stream, if sxml can read its bytes directly. Otherwise None.

    That skips the SDK's objects, which cost ten times more than all the rest. It is not done if reading has
    begun, or if a wrapper or tracer watches the stream. Nor is it done for a `stream()` helper, whose final
    message the caller may still want, unless sxml entered the helper itself (`is_ours`).
    """
    names = ("Stream", "AsyncStream", "MessageStream", "AsyncMessageStream")[: 4 if is_ours else 2]
    if sdk_of(stream) not in ("openai", "anthropic") or type(stream).__name__ not in names:
        return None
    try:
        response = stream.response
        is_unread = response.is_stream_consumed is False and response.is_closed is False
        is_plain = hasattr(response, "aiter_raw") and not hasattr(response.stream, "stream_observer")
        is_sse = "text/event-stream" in response.headers["content-type"]
    except Exception:  # an SDK that is built differently is read through its public iterator
        return None
    return response if is_unread and is_plain and is_sse else None


def as_sdk_error(error: BaseException, sdk: str, response: Any) -> BaseException:
    """The error that the SDK would have raised had it read the bytes itself, so callers' handlers match."""
    ancestors = {ancestor.__name__ for ancestor in type(error).__mro__}
    if not ancestors & {"RequestError", "SSLError", "EndOfStream"}:
        return error
    name = "APITimeoutError" if "TimeoutException" in ancestors else "APIConnectionError"
    try:
        translated: BaseException = getattr(sys.modules[sdk], name)(request=response.request)
    except Exception:
        return error
    translated.__cause__ = error
    return translated


def as_provider_error(error: BaseException) -> BaseException:
    """An SDK raises its own exception for a provider's error event. Turn that into a `ProviderError`."""
    place = {"openai": "body", "anthropic": "body", "google": "details", "ollama": "error"}.get(sdk_of(error))
    if place is None or not (body := getattr(error, place, None)):
        return error
    status = getattr(error, "status_code", None)
    status = status if isinstance(status, int) and status >= 400 else None
    headers = getattr(getattr(error, "response", None), "headers", None)
    translated = ProviderError.from_body(body, status, headers)
    translated.__cause__ = error
    return translated
