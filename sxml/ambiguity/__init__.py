"""Helpers of the tag processor. Each decides about markup that can be read in two ways.

`_missing_opener`: does the input start inside an element?
`_missing_closer`: is an opener that never closes an element, or prose?
`_raw_children`: does this closer end a raw child, or does the child's text quote it?
"""
