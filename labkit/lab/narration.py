"""A sentence on what each step did in one engine."""

from collections import defaultdict
from collections.abc import Sequence

from labkit.compare.comparison import Comparison
from labkit.compare.results import visible
from labkit.steplog import Emission, Outcome
from labkit.trace import Trace
from labkit.words import listing, printable


def narration(run: Comparison, outcome: Outcome) -> dict[int, str]:
    """By step. It says what became of a row in the end, since only then does an engine tell."""
    trace = run.trace
    verdicts = run._verdicts.get(outcome.engine, {})
    reasons = run._explainer.reasons(outcome.engine, verdicts) if verdicts else {}
    emissions: dict[int, list[Emission]] = defaultdict(list)
    for emission in visible(outcome.log, run.query, trace):
        emissions[emission.step].append(emission)

    apart = outcome.rules.profile.partitions == "separate" and trace.partition_count > 1
    clocks: dict[str, int] = {}
    sentences, previous = {}, 0
    for step in (*trace.step_numbers, *[trace.flush_step] * run.query.flush):
        rows = [row for row in range(previous + 1, step + 1) if row in verdicts]
        notable = rows if len(rows) == 1 else [row for row in rows if verdicts[row] != "counted"]
        parts = [f"Row {row} is {verdicts[row]}: {reasons[row]}." for row in notable[:3]]
        if len(rows) > 1:
            parts.insert(0, f"{len(rows) - len(notable)} of the batch's {len(rows)} rows are counted.")
        if step == trace.flush_step:
            parts.append("The flush closes every window.")
        elif step in outcome.log.clocks:
            whose = f" of partition {printable(trace.partitions[step - 1], 20)}" if apart else ""
            if clocks.get(whose) != (clock := outcome.log.clocks[step]):
                clocks[whose] = clock
                parts.append(f"The clock{whose} moves to {trace.when(clock)}.")
        parts += _outputs(emissions[step], outcome, trace)
        sentences[step], previous = " ".join(parts) or "Nothing changes.", step
    return sentences


def _outputs(emissions: Sequence[Emission], outcome: Outcome, trace: Trace) -> list[str]:
    def name(emission: Emission) -> str:
        label = f"{printable(emission.key, 20)} " * (len(trace.key_names) > 1)
        label += outcome.rules.label(*trace.when.ends(emission.start, emission.end))
        return label if emission.retracts else f"{label} = {len(emission.rows)}"

    return [
        f"It {verb} {listing(names, most=6)}."
        for verb, retracts in (("retracts", True), ("emits", False))
        if (names := [name(emission) for emission in emissions if emission.retracts == retracts])
    ]
