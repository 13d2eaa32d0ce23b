"""The atlas: engines against named behaviours, each shown by a tiny trace."""
