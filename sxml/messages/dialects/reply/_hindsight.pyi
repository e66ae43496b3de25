"""Only compiled modules use it; see _hindsight.pxd."""
