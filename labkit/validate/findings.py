"""What a study found."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from labkit.display import Shown
from labkit.validate import statistics
from labkit.words import listing, percent, plural

if TYPE_CHECKING:
    import altair as alt


class Study(Shown):
    def __init__(self, runs: pd.DataFrame, notes: Sequence[str]) -> None:
        self.runs, self.notes, self.passed = runs, list(notes), False

    def _summary(self) -> dict[str, object]:
        tables = {name: own for name, own in vars(self).items() if isinstance(own, pd.DataFrame) and name != "runs"}
        plain = {
            name: json.loads(table.to_json(orient="records", double_precision=15)) for name, table in tables.items()
        }
        if "tests" in tables:  # p-values are too small for a fixed number of places
            plain["tests"] = tables["tests"].to_dict("records")
        return {"passed": self.passed, "runs": len(self.runs), "notes": self.notes, **plain}


class Detection(Study):
    """Of a study of mutants and controls: `runs`, `rates`, `tests`, `notes`, and whether it `passed`."""

    def __init__(self, name: str, runs: pd.DataFrame, detectors: Sequence[str], notes: Sequence[str]) -> None:
        idle = runs["case"][runs["planted"] & ~runs["changes"]].nunique()
        more = [f"In {plural(idle, 'case')} the mutant changes nothing; those are left out of the detection rates."]
        super().__init__(runs, [*notes, *more * bool(idle)])
        self._name, self._detectors = name, list(detectors)
        self.rates = statistics.rates(runs, detectors)
        self.tests = statistics.paired_tests(runs, detectors)
        self._mutants, self._controls = runs[runs["planted"] & runs["changes"]], runs[~runs["planted"]]
        self.passed = bool(self._mutants[detectors[0]].all() and not self._controls[detectors[0]].any())

    def chart(self) -> alt.VConcatChart:
        """The share of each mutant's runs that each detector caught, or that each path did."""
        from labkit.validate.charts import detection_chart

        return detection_chart(self._mutants, self._controls, self._detectors, self._headline(), self.notes)

    def _headline(self) -> str:
        caught, flagged = (int(arm[self._detectors[0]].sum()) for arm in (self._mutants, self._controls))
        return (
            f"{self._name.title()}: {caught:,} of {len(self._mutants):,} runs with a mutant caught, "
            f"{flagged:,} of {len(self._controls):,} control runs flagged"
        )

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        def interval(line: dict[str, float], method: str) -> str:
            return f"{percent(round(line[f'{method}_low'], 9))} to {percent(round(line[f'{method}_high'], 9))}"

        yield self._headline()
        yield f"On {listing(self.runs['path'].unique())}. Below, a case counts once, whatever the number of paths."
        yield pd.DataFrame(
            {
                **{name: line[name] for name in ("measure", "detector")},
                "cases": f"{line['flagged']:,} of {line['cases']:,}",
                "rate": percent(line["rate"]),
                "95% Wilson": interval(line, "wilson"),  # type: ignore[arg-type]
                "95% bootstrap": interval(line, "bootstrap"),  # type: ignore[arg-type]
            }
            for line in self.rates[self.rates["path"] == statistics.ALL].to_dict("records")
        )
        if len(self.tests):
            yield "The validator against each other check, by exact McNemar tests with Holm's correction:"
            shown = self.tests.assign(**{p: self.tests[p].map("{:.2g}".format) for p in ("p", "p_holm")})
            yield shown.rename(columns=lambda name: name.replace("_", " "))
        yield from self.notes


class Scaling(Study):
    """Of the scaling study: `runs`, `timings`, `notes`, and whether it `passed`."""

    def __init__(self, runs: pd.DataFrame, notes: Sequence[str]) -> None:
        super().__init__(runs, notes)
        groups = runs.groupby(["path", "events"], sort=False)
        timings = groups["seconds"].agg(["median", "min", "max"]).assign(equal=groups["equal"].all()).reset_index()
        self.timings = timings.assign(events_a_second=(timings["events"] / timings["median"]).round().astype(int))
        self.passed = bool(runs["equal"].all())

    def chart(self) -> alt.VConcatChart:
        """Seconds against events, on log scales."""
        from labkit.validate.charts import scaling_chart

        return scaling_chart(self.timings, self._headline(), self.notes)

    def _headline(self) -> str:
        return f"Scaling: {int(self.runs['equal'].sum())} of {plural(len(self.runs), 'run')} equal the reference"

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        yield self._headline()
        seconds = {name: self.timings[name].map("{:.3g} s".format) for name in ("median", "min", "max")}
        counts = {name: self.timings[name].map("{:,}".format) for name in ("events", "events_a_second")}
        yield self.timings.assign(**seconds, **counts).rename(columns=lambda name: name.replace("_", " "))
        yield from self.notes
