"""From step logs to results, verdicts, groups and tables."""
