"""The three studies. Each is a list of jobs, whose runs go to the evidence as they end."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import product
from typing import Any

import pandas as pd

from labkit import progress
from labkit.engines import pool
from labkit.errors import BadInput
from labkit.trace.table import MAX_ROWS
from labkit.validate import plan
from labkit.validate.engines import MAX_PARALLELISM, PATHS, Engine, run
from labkit.validate.events import Events
from labkit.validate.evidence import Evidence, Runs
from labkit.validate.findings import Detection, Scaling
from labkit.validate.pipeline import MUTANTS, Pipeline
from labkit.validate.plan import Workload
from labkit.validate.relations import RELATIONS, broken
from labkit.validate.validator import Check, check, fails

Folder = str | os.PathLike[str] | None
Cases = dict[str, Events]
Judge = Callable[[Cases, str, Pipeline, Engine], dict[str, dict[str, Any]]]  # gives each case's verdicts

COARSE: dict[str, Check] = {
    "row count": lambda expected, observed: len(expected) == len(observed),
    "key set": lambda expected, observed: set(expected["key"]) == set(observed["key"]),
    "checksum": lambda expected, observed: sum(expected["total"]) == sum(observed["total"]),
}


def correctness(
    folder: Folder = None,
    *,
    engines: str | Iterable[Engine] = PATHS,
    workloads: str | Iterable[Workload] | None = None,
    tlc: Callable[..., Events] | None = None,
    seeds: int = 10,
    events: int = 300,
    checks: Iterable[Check] = (),
) -> Detection:
    """Does the validator catch each mutant on each engine, and pass its control? And do coarser checks?

    Args:
        folder: For the evidence and the manifest. Given one that is half done, the study resumes.
        workloads: Names, or functions that take `seed=` and `events=`. By default, the five generated ones.
        tlc: A further workload, from `labkit.validate.tlc`.
        checks: Functions of your own, as for `check`, to measure beside the coarse ones.
    """
    others = plan.by_name(checks, "check")
    if taken := others.keys() & {"validator", "violations", *_ABOUT}:
        raise BadInput(f"A check cannot be called {min(taken)!r}.")
    others = COARSE | others

    def judge(cases: Cases, _: str, pipeline: Pipeline, engine: Engine) -> dict[str, dict[str, Any]]:
        sides = run(cases, replace(pipeline, mutant=None)), run(cases, pipeline, engine)
        counts = check(*sides).violations["case"].value_counts()
        return {
            case: {"violations": int(counts.get(case, 0)), "validator": case in counts}
            | {name: fails(own, *cells) for name, own in others.items()}
            for case in cases
            for cells in [[side[side["case"] == case] for side in sides]]
        }

    return _matrix("correctness", judge, ["validator", *others], folder, engines, workloads, tlc, seeds, events)


def metamorphic(
    folder: Folder = None,
    *,
    engines: str | Iterable[Engine] = PATHS,
    workloads: str | Iterable[Workload] | None = None,
    tlc: Callable[..., Events] | None = None,
    seeds: int = 10,
    events: int = 300,
) -> Detection:
    """With no expected output, does each relation catch its mutant and pass its control? As for `correctness`."""

    def judge(cases: Cases, mutant: str, pipeline: Pipeline, engine: Engine) -> dict[str, dict[str, Any]]:
        name = next(name for name, relation in RELATIONS.items() if relation.catches == mutant)
        found = broken(cases, name, pipeline, engine).items()
        return {case: {"relation": name, "violations": count, "relations": count > 0} for case, count in found}

    return _matrix("metamorphic", judge, ["relations"], folder, engines, workloads, tlc, seeds, events)


_ABOUT = ("path", "case", "workload", "seed", "mutant", "topology", "planted", "changes")


def _matrix(
    study: str,
    judge: Judge,
    detectors: list[str],
    folder: Folder,
    engines: str | Iterable[Engine],
    workloads: str | Iterable[Workload] | None,
    tlc: Callable[..., Events] | None,
    seeds: int,
    events: int,
) -> Detection:
    """Each mutant has cases of its own, and its control is the same cases on the same job without it."""
    (paths, notes), makers = plan.paths(engines), plan.makers(workloads, tlc)
    seeds, events = plan.counted(seeds, "seeds", 1000), plan.counted(events, "events", MAX_ROWS)
    plan.counted(2 * len(makers) * seeds * events, "Twice workloads times seeds times events", MAX_ROWS)
    notes += ["No TLC file was given, so the taxi workload did not run."] * (tlc is None and workloads is None)
    origins = {f"{name}-{seed}": (name, seed) for name, seed in product(makers, range(seeds))}

    @cache
    def prepared(mutant: str) -> tuple[Cases, set[str]]:
        """And those in which the reference gives something else with the mutant than without."""
        at, pipeline = list(MUTANTS).index(mutant), Pipeline(MUTANTS[mutant])
        cases = {f"{o}-{at}": makers[n](seed=len(MUTANTS) * s + at, events=events) for o, (n, s) in origins.items()}
        return cases, set(check(run(cases, pipeline), run(cases, replace(pipeline, mutant=mutant))).violations["case"])

    def job(path: str, mutant: str, planted: bool) -> Runs:
        cases, changed = prepared(mutant)
        verdicts = judge(cases, mutant, Pipeline(MUTANTS[mutant], mutant=mutant if planted else None), paths[path])
        about = (
            (path, c, *origins[c.rpartition("-")[0]], mutant, MUTANTS[mutant], planted, c in changed) for c in cases
        )
        return [dict(zip(_ABOUT, cells, strict=True)) | verdicts[cells[1]] for cells in about]

    prepared(next(iter(MUTANTS)))  # bad input shows before the folder is made
    asked = {"engines": list(paths), "workloads": list(makers), "seeds": seeds, "events": events}
    evidence = Evidence(folder, study, asked | {"detectors": detectors, "tlc_sha256": getattr(tlc, "sha256", None)})
    jobs = {
        f"{path}-{mutant}-{'mutant' if planted else 'control'}": partial(job, path, mutant, planted)
        for path, mutant, planted in product(paths, MUTANTS, (True, False))
    }
    found = Detection(study, _worked(study, jobs, evidence), detectors, [*notes, *evidence.notes])
    evidence.finish(found.passed, found._summary())
    return found


def scaling(
    folder: Folder = None,
    *,
    engines: str | Iterable[Engine] = PATHS,
    workload: Workload = "payments",
    pipeline: Pipeline | str = "window",
    sizes: Iterable[int] = (10_000, 100_000, 1_000_000),
    repetitions: int = 5,
    parallelism: int = 4,
) -> Scaling:
    """Does each engine still equal the reference as the input grows, and how long does it take?

    A time runs from the events in memory to the cells in memory, on a worker that has started.
    """
    (paths, notes), ((name, make),) = plan.paths(engines), plan.makers([workload], None).items()
    pipeline = pipeline if isinstance(pipeline, Pipeline) else Pipeline(pipeline)
    sizes = sorted({plan.counted(size, "A size", MAX_ROWS) for size in sizes or [0]})
    repetitions = plan.counted(repetitions, "repetitions", 100)
    parallelism = plan.counted(parallelism, "parallelism", MAX_PARALLELISM)
    small, started = make(seed=0, events=min(sizes[0], 1000)), set()

    @lru_cache(1)
    def prepared(size: int) -> tuple[Events, pd.DataFrame]:
        return (events := make(seed=0, events=size)), run(events, replace(pipeline, mutant=None))

    def job(size: int, path: str, repetition: int) -> Runs:
        events, expected = prepared(size)
        if (path, long := size >= pool.LONG_ROWS) not in started:
            started.add((path, long))
            run(
                events.take(range(1, pool.LONG_ROWS + 1)) if long else small,
                pipeline,
                paths[path],
                parallelism=parallelism,
            )
        began = time.perf_counter()
        cells = run(events, pipeline, paths[path], parallelism=parallelism)
        about = {"path": path, "events": len(events), "repetition": repetition, "seconds": time.perf_counter() - began}
        return [about | {"cells": len(cells), "equal": check(expected, cells).ok}]

    asked = {"engines": list(paths), "workload": name, "sizes": sizes, "repetitions": repetitions}
    spec = {name: getattr(pipeline, name) for name in ("topology", "window", "min_version", "mutant")}
    evidence = Evidence(folder, "scaling", asked | spec | {"parallelism": parallelism})
    jobs = {f"{p}-{s}-{r}": partial(job, s, p, r) for s, p, r in product(sizes, paths, range(1, repetitions + 1))}
    setting = f"{name}, {pipeline.topology}, parallelism {parallelism} on {os.cpu_count()} cores."
    caveat = "These are local runners, so the times are no ranking of products."
    found = Scaling(_worked("scaling", jobs, evidence), [f"Workload {setting} {caveat}", *notes, *evidence.notes])
    evidence.finish(found.passed, found._summary())
    return found


def _worked(study: str, jobs: Mapping[str, Callable[[], Runs]], evidence: Evidence) -> pd.DataFrame:
    runs: Runs = []
    with progress.working(study) as say:
        for number, (name, job) in enumerate(jobs.items(), 1):
            say(f"job {number} of {len(jobs)}, {name}")
            runs += evidence.runs(name, job)
    return pd.DataFrame(runs)
