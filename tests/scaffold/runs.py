"""Run `init` on texts, and inspect the files that it writes."""

import json

from leanscaffold.api.initialize import create_workspace
from leanscaffold.config import Config
from tests.support import run_cli, write_files

THEOREM_FILE = "Theorems/Thm_Twice_Basic_le_double.lean"
DEFINITION_FILE = "Definitions/Def_Twice_Double.lean"


def save_sources(root, texts):
    """Write `texts` to files next to the workspace, and return their paths."""
    files = {f"source{number}.txt": text for number, text in enumerate(texts, 1)}
    write_files(root.parent, files)
    return [str(root.parent / name) for name in files]


def run_init(root, *texts, no_mathlib=True, **options):
    """Run `init` in this process, and return the outcome of each file."""
    config = Config.from_environment(offline=True)
    result = create_workspace(root, save_sources(root, texts), config, no_mathlib=no_mathlib, **options)
    return {file_result.file: file_result.outcome for file_result in result.files}


def run_init_cli(root, *arguments, **options):
    return json.loads(run_cli("init", *arguments, "--dir", root, "--offline", "--format", "json", **options).stdout)


def read_workspace_files(root):
    paths = (path for path in root.rglob("*") if path.is_file())
    files = {path.relative_to(root).as_posix(): path for path in paths}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".git/")}


def filter_changed_files(outcomes):
    return {file: outcome for file, outcome in outcomes.items() if outcome != "unchanged"}
