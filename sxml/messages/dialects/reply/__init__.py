"""The reply around the calls: content, reasoning, and the checks that need the whole text."""
