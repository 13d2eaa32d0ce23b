"""`labkit check`, `study` and `roundtrip`."""

import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from labkit.cli.options import VIOLATIONS, Chart, Columns, Format, Group, Printing
from labkit.cli.outputs import note, print_csv, print_json, save_chart
from labkit.core import BadInput

_TAKES = {
    "correctness": {"engines", "workloads", "seeds", "events", "tlc", "tlc_sha256"},
    "scaling": {"engines", "workloads", "topology", "sizes", "repetitions", "parallelism"},
}
_TAKES["metamorphic"] = _TAKES["correctness"]


class Study(StrEnum):
    correctness = "correctness"
    metamorphic = "metamorphic"
    scaling = "scaling"


def check(
    *,
    expected: Annotated[Path, Argument(help="Cells: key, start, end, count, total; optionally case and topology.")],
    observed: Annotated[Path, Argument(help="What the job wrote, with the same columns.")],
    column: Columns = None,
    updates: Annotated[bool, Option("--updates", help="A cell may have several lines; the last holds.")] = False,
    spelling: Group,
    format: Printing = Format.table,
    chart: Chart = None,
) -> int:
    """Compare a job's output with what was expected, cell by cell.

    Exit status: 0 they agree, 1 there is a violation, 2 bad input.
    """
    from labkit import validate
    from labkit.cli import inputs
    from labkit.validate.validator import summary

    report = validate.check(expected, observed, columns=inputs.columns(column), updates=updates, **spelling)
    if format == "json":
        print_json(ok=report.ok, violations=report.violations)
    elif format == "csv":
        print_csv(report.violations)
    else:
        print(report)
    if format != "table":
        note(summary(report))
    save_chart(report.chart, chart)
    return 0 if report.ok else VIOLATIONS


def study(
    *,
    name: Annotated[Study, Argument(metavar="correctness|metamorphic|scaling")],
    folder: Annotated[Path, Argument(metavar="DIR", help="For the evidence. If it is half done, the study resumes.")],
    plan: Group,
    chart: Chart = None,
) -> int:
    """Run a validation study on the real engines, and write its evidence with a manifest.

    Exit status: 0 passed, 1 failed, 2 bad input, 3 an engine failed or is not installed.
    """
    from labkit import validate

    given = {option: value for option, value in plan.items() if value is not None}
    if odd := given.keys() - _TAKES[name]:
        raise BadInput(f"The {name} study takes no --{min(odd).replace('_', '-')}.")
    if ("tlc" in given) != ("tlc_sha256" in given):
        raise BadInput("--tlc and --tlc-sha256 go together.")
    if "tlc" in given:
        given["tlc"] = validate.tlc(given["tlc"], given.pop("tlc_sha256"))
    if name == "scaling":
        renamed = {"workloads": "workload", "topology": "pipeline"}
        given = {renamed.get(option, option): value for option, value in given.items()}
        if "sizes" in given:
            given["sizes"] = [int(size) if size.strip().isdecimal() else size for size in given["sizes"].split(",")]
    print(findings := getattr(validate, name)(folder, **given))
    save_chart(findings.chart, chart)
    note(f"The evidence is in {folder}. To check it: labkit verify {folder}")
    return 0 if findings.passed else VIOLATIONS


def roundtrip(
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="Events. By default, each workload.")] = None,
) -> int:
    """Check that events come back the same from memory and from JSON Lines.

    Exit status: 0 they do, 1 they do not, 2 bad input.
    """
    from labkit import validate
    from labkit.validate.workloads import WORKLOADS

    cases = {str(file): validate.Events.read(file)} if file else {name: validate.workload(name) for name in WORKLOADS}
    sound = True
    with tempfile.TemporaryDirectory() as scratch:
        for name, events in cases.items():
            events.write(path := Path(scratch, "events.jsonl"))
            copies = {
                "memory": validate.Events.from_records(events.to_records()),
                "JSON Lines": validate.Events.read(path),
            }
            for way, copy in copies.items():
                print(f"{name}, through {way}: {len(events):,} events, {'the same' if copy == events else 'CHANGED'}.")
                sound = sound and copy == events
            for remark in events.notes:
                note(remark)
    return 0 if sound else VIOLATIONS
