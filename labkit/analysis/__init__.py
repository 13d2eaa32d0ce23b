"""From step logs to results, verdicts, causes and sentences. To read it, start at analysis.py."""

from labkit.analysis.analysis import Analysis
from labkit.analysis.groups import Group
from labkit.analysis.results import results, visible
from labkit.analysis.zoom import Zoomed
