"""The error that stops a run."""


class BatchError(ValueError):
    """The run cannot start or go on. A fault in one record never raises: it becomes an error row."""
