"""Results as DataFrames, printed tables and Altair charts."""
