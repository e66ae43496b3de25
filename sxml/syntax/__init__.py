"""What markup looks like.

`_markers` matches openers and closers, `_fences` follows Markdown fences, `_filters` applies `trim` and
`unescape`, and `_rules` has the tables that a config compiles to.
"""
