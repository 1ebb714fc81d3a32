"""The workspaces and the memory measurement that `verify.py` and `load.py` share."""

import contextlib
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import psutil

EXAMPLE_ROOT = Path(__file__).parent.parent / "lean-workspace"


def create_mission(root: Path, header: str, statements: dict[str, str]) -> Path:
    """Create a mission with the example's configuration, and a target for each name in `statements`."""
    for name in ("Definitions", "Theorems", "Solutions"):
        (root / name).mkdir(parents=True)
    for name in ("lakefile.toml", "lake-manifest.json", "lean-toolchain"):
        shutil.copy(EXAMPLE_ROOT / name, root)
    for name, statement in statements.items():
        write_target(root, header, name, statement)
    return root


def write_target(root: Path, header: str, name: str, statement: str) -> Path:
    """Create the file of the target `name`. Raises `FileExistsError` instead of overwriting one."""
    path = root / "Theorems" / f"Thm_{name}.lean"
    with path.open("x", encoding="utf-8") as stream:
        stream.write(f"{header}\ntheorem {name} {statement} := by sorry\n")
    return path


def measure_private_memory(processes: Iterable[psutil.Process]) -> float:
    """Return the anonymous memory of `processes` in MiB, on Linux. A page that several share is counted once."""
    kibibytes = 0
    for process in processes:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has exited
            rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            kibibytes += sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", rollup)))
    return kibibytes / 1024
