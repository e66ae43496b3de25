"""One result for every provider's stream: deltas as they arrive, and a `Message` at the end."""
