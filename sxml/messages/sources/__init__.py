"""Read a response and feed the decoder. All I/O is here.

transports, sdk    what sxml knows of HTTP clients, and of the providers' SDKs
source             opens and closes whatever the caller passed
_driver            the sync and async loops that move pieces into the decoder
view               reads a stream through an encoder, as `stream.text()` does
stream             `read_stream` and `MessageStream`
"""
