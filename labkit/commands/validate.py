"""`labkit check`, `study` and `roundtrip`."""

import tempfile
from pathlib import Path
from typing import Any

from labkit import validate
from labkit.commands.outputs import check_chart, note, print_csv, print_json, save_chart
from labkit.errors import BadInput
from labkit.validate.workloads import WORKLOADS

_TAKES = {
    "correctness": {"engines", "workloads", "seeds", "events", "tlc", "tlc_sha256"},
    "scaling": {"engines", "workloads", "topology", "sizes", "repetitions", "parallelism"},
}
_TAKES["metamorphic"] = _TAKES["correctness"]


def print_check(expected: Path, observed: Path, format: str, chart: Path | None, **options: Any) -> bool:
    check_chart(chart)
    report = validate.check(expected, observed, **options)
    if format == "json":
        print_json(ok=report.ok, violations=report.violations)
    elif format == "csv":
        print_csv(report.violations)
    else:
        print(report)
    if format != "table":
        note("\n".join([report._headline(), *report._notes]))
    if chart:
        save_chart(report.chart(), chart)
    return report.ok


def print_study(name: str, folder: Path, chart: Path | None, **options: Any) -> bool:
    check_chart(chart)
    given = {option: value for option, value in options.items() if value is not None}
    if odd := given.keys() - _TAKES[name]:
        raise BadInput(f"The {name} study takes no --{min(odd).replace('_', '-')}.")
    if ("tlc" in given) != ("tlc_sha256" in given):
        raise BadInput("--tlc and --tlc-sha256 go together.")
    if "tlc" in given:
        given["tlc"] = validate.tlc(given["tlc"], given.pop("tlc_sha256"))
    if name == "scaling":
        given = {
            {"workloads": "workload", "topology": "pipeline"}.get(option, option): v for option, v in given.items()
        }
        if "sizes" in given:
            given["sizes"] = [int(size) if size.strip().isdecimal() else size for size in given["sizes"].split(",")]
    study = getattr(validate, name)(folder, **given)
    print(study)
    if chart:
        save_chart(study.chart(), chart)
    note(f"The evidence is in {folder}. To check it: labkit verify {folder}")
    return bool(study.passed)


def print_round_trips(file: Path | None) -> bool:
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
                sound &= copy == events
            for remark in events.notes:
                note(remark)
    return sound
