"""From the pieces of a response to events for a provider's reader. There is no I/O here.

_framing           cuts bytes into payloads: server-sent events, or JSON objects in a row
sdk_objects        turns an SDK's objects back into the dicts that were sent
_pump              the compiled loop that runs for every event
_event_template    reads an event without decoding it, if only its text differs from the last
decoder            the rare steps: tells the format, and decides how the stream ended
"""
