"""Why engines differ. Every reason comes from a model, and only where that model matches its engine."""
