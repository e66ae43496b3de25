"""Turn deltas and the final message into what a reader or a client gets. There is no I/O here.

base          `Encoder`, and `BlockEncoder`, which adds the order of blocks and a signal for an invalid call
text          the content alone
field         one argument of each call
chat          OpenAI Chat Completions, as dicts or as server-sent events
call_relay    decides which calls a client may get, and when
"""
