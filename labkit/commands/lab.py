"""`labkit lab`."""

import shutil
import sys
from pathlib import Path

from labkit.errors import BadInput
from labkit.paths import bundled


def copy_notebooks(folder: Path) -> list[Path]:
    """Copy those that are not there yet. Returns all of them, in teaching order."""
    copies = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for original in sorted(bundled("notebooks").glob("*.ipynb")):
            copy = folder / original.name
            if not copy.exists():
                shutil.copyfile(original, copy)
            elif copy.read_bytes() != original.read_bytes():
                print(f"Kept your {copy}. Rename it to get a fresh one.", file=sys.stderr)
            copies.append(copy)
    except OSError as error:
        raise BadInput(f"Cannot copy the notebooks to {folder}: {error.strerror}.") from None
    return copies


def open_lab(folder: Path) -> None:
    """JupyterLab runs in this process, so it ends with it."""
    from jupyterlab.labapp import LabApp

    first = copy_notebooks(folder)[0]
    LabApp.launch_instance(
        [
            "--ServerApp.ip=127.0.0.1",
            "--ServerApp.allow_root=True",  # as in a container; it still asks for its token
            f"--ServerApp.root_dir={folder.resolve()}",
            f"--LabApp.default_url=/lab/tree/{first.name}",
            # JupyterLab would otherwise call out to the network.
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
    )
