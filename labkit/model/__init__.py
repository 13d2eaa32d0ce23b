"""The semantic framework: what sets one engine's windows apart from another's."""
