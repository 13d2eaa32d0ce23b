"""Altair charts: one file a chart, one theme. Python works out the geometry and Vega-Lite only draws it."""
