"""Turn deltas into other things."""
