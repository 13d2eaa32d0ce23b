"""A run as a project of its own. `templates/` has the files that are not the engine's driver and pipeline."""
