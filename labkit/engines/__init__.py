"""Real engines, each in a warm worker process. One folder an engine."""
