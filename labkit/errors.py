"""What labkit raises and warns."""


class BadInput(ValueError):
    """A trace, a query or an engine name that cannot be used. The message says why."""


class EngineWarning(UserWarning):
    """An engine is unavailable or has failed. `Comparison.status` has the same message."""
