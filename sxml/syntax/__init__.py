"""What markup looks like: markers, Markdown fences, text filters, and the rules that options compile to."""
