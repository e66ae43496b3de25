"""Count tags and format errors, for `sxml stats`.

`counting` runs over the log, and `_tag_counter` over one text. `counts` holds the numbers, and `report`
turns them into percentiles and suggestions.
"""
