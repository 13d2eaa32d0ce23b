"""Runs benchmarks on an earlier commit and on this checkout, in turn, and prints their figures side by side.

    python benchmarks/beside.py COMMIT ROUNDS engines models ...

A figure is the least of its rounds, since other work on a machine only adds to it.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent

Figures = dict[tuple[int, str], tuple[float, str]]  # by a line's place and words: its figure, and the rest of it


def figures(script: str, checkout: Path) -> Figures:
    """The script is today's, and the labkit that it imports is the checkout's."""
    command, env = [sys.executable, str(HERE / f"{script}.py")], {**os.environ, "PYTHONPATH": str(checkout)}
    # Run from elsewhere, or `python -m labkit` would find this checkout first.
    printed = subprocess.check_output(command, env=env, cwd=tempfile.gettempdir(), text=True)
    print(f"{script}, on {checkout}:\n{printed}", file=sys.stderr, flush=True)
    found = {}
    for place, line in enumerate(printed.partition("\n\n")[0].splitlines()[2:]):
        what, measured = (cell.strip() for cell in line.split("|")[1:3])
        figure, unit = measured.split()
        found[place, what] = float(figure), unit
    return found


def main(commit: str, rounds: str, *scripts: str) -> None:
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", commit], cwd=HERE.parent)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        for script in scripts:
            runs = [[figures(script, each) for each in (Path(earlier), HERE.parent)] for _ in range(int(rounds))]
            print(f"\n| What | {commit} | Now | Now over {commit} |\n|---|--:|--:|--:|")
            for name in runs[0][0]:
                (then, unit), (now, _) = (min(run[side][name] for run in runs) for side in (0, 1))
                print(f"| {name[1]} | {then:g} {unit} | {now:g} {unit} | {now / then:.2f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
