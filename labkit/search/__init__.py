"""Searches run on the models, which are quick, and what they find is then confirmed on the real engines."""
