"""Questions that take several runs to answer. They search on the models, and the real engines confirm."""
