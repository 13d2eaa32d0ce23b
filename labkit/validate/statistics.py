"""Rates with their intervals, and paired tests. The unit is a case: the same case on two paths is not two trials."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

RESAMPLES = 2000
ALL = "all paths"


def rates(runs: pd.DataFrame, detectors: Sequence[str]) -> pd.DataFrame:
    """`measure, detector, path, cases, flagged, rate, wilson_low, wilson_high, bootstrap_low, bootstrap_high`."""
    from scipy.stats import binomtest, bootstrap

    lines = []
    for measure, path, cases in _cases(runs, detectors):
        for detector in detectors if len(cases) else ():
            flags = cases[detector].to_numpy(float)
            wilson = binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
            resampled: Any = (flags[0], flags[0])
            if flags.min() < flags.max():
                dice = np.random.default_rng(0)
                resampled = bootstrap((flags,), np.mean, n_resamples=RESAMPLES, method="percentile", rng=dice)
                resampled = resampled.confidence_interval
            lines.append((measure, detector, path, len(flags), int(flags.sum()), flags.mean(), *wilson, *resampled))
    intervals = [f"{method}_{end}" for method in ("wilson", "bootstrap") for end in ("low", "high")]
    return pd.DataFrame(lines, columns=["measure", "detector", "path", "cases", "flagged", "rate", *intervals])


def paired_tests(runs: pd.DataFrame, detectors: Sequence[str]) -> pd.DataFrame:
    """The first detector against each other one, by exact McNemar tests with Holm's correction."""
    from statsmodels.stats.contingency_tables import mcnemar
    from statsmodels.stats.multitest import multipletests

    cases = next(own for measure, path, own in _cases(runs, detectors) if (measure, path) == ("detection", ALL))
    lines = []
    for other in detectors[1:]:
        ours, theirs = cases[detectors[0]].astype(bool), cases[other].astype(bool)
        table = [[int((a & b).sum()) for b in (theirs, ~theirs)] for a in (ours, ~ours)]
        lines.append((other, table[0][1], table[1][0], float(mcnemar(table, exact=True).pvalue)))
    tests = pd.DataFrame(lines, columns=["detector", "only_validator", "only_detector", "p"])
    return tests.assign(p_holm=multipletests(tests["p"], method="holm")[1] if lines else [])


def _cases(runs: pd.DataFrame, detectors: Sequence[str]) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Over all paths, a mutant is caught only if every path catches it, and a control is flagged if any path does."""
    arms = {"detection": runs[runs["planted"] & runs["changes"]], "false positives": runs[~runs["planted"]]}
    for measure, arm in arms.items():
        yield measure, ALL, arm.groupby("case")[list(detectors)].agg("all" if measure == "detection" else "any")
        yield from ((measure, str(path), own) for path, own in arm.groupby("path", sort=False))
