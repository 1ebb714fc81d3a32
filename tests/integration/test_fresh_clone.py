"""After any sequence of edits, branch switches, Lake builds and kills, `status` equals that of a fresh clone.

`FRESH_CLONE_STEPS` sets the length of the sequence, and `FRESH_CLONE_SEED` its seed.
"""

import os
import random
import shutil
import signal
import subprocess
import time

from tests.support import (
    commit_all,
    create_lake_project,
    get_status,
    make_cli_command,
    make_path_dependency,
    remove_timings,
    run_git,
    write_files,
)

STEP_COUNT, SEED = int(os.environ.get("FRESH_CLONE_STEPS", 14)), int(os.environ.get("FRESH_CLONE_SEED", 0))
CONTENTS_BY_FILE = {
    "dep/Dep.lean": [f"theorem upstream : 1 = 1 := {proof}\n" for proof in ("rfl", "sorry", "by decide", "nothing")],
    "Demo/Base.lean": [f"import Dep\ntheorem base : 1 = 1 := {proof}\n" for proof in ("upstream", "rfl", "sorry", "2")],
    "Demo/Top.lean": [
        f"import Demo.Base\ntheorem top : 1 = 1 := {proof}\n"
        'theorem data : (include_str "data.txt") = "a" := by decide\n'
        for proof in ("base", "upstream", "sorry")
    ],
    "Demo/Side.lean": [f"import Demo.Base\ntheorem side : 1 = 1 := {proof}\n" for proof in ("base", "sorry")],
    "Demo/data.txt": ["a", "a", "b"],
}
LAKE_BUILD_COMMAND = ["lake", "build", "+Demo.Top", "+Demo.Side"]


def edit_file(root, rng):
    file = rng.choice(list(CONTENTS_BY_FILE))
    write_files(root, {file: rng.choice(CONTENTS_BY_FILE[file])})


def switch_branch(root, rng):
    commit_all(root)
    run_git(root, "checkout", "--quiet", "other" if run_git(root, "branch", "--show-current") == "main" else "main")


def run_lake_build(root, rng):
    edit_file(root, rng)
    subprocess.run(LAKE_BUILD_COMMAND, cwd=root, capture_output=True)


def switch_branch_during_lake_build(root, rng):
    edit_file(root, rng)
    with subprocess.Popen(LAKE_BUILD_COMMAND, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        time.sleep(rng.uniform(0.1, 0.8))
        switch_branch(root, rng)
    switch_branch(root, rng)


def kill_status(root, rng):
    edit_file(root, rng)
    command = make_cli_command("status", "--dir", root, "--offline")
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    ) as process:
        time.sleep(rng.uniform(0.2, 1.5))
        os.killpg(process.pid, signal.SIGKILL)
    edit_file(root, rng)


def delete_build_directory(root, rng):
    shutil.rmtree(root / rng.choice([".lake/build", "dep/.lake/build"]), ignore_errors=True)
    run_lake_build(root, rng)


OPERATIONS = [
    edit_file,
    switch_branch,
    run_lake_build,
    switch_branch_during_lake_build,
    kill_status,
    delete_build_directory,
]


def test_status_equals_that_of_a_fresh_clone(tmp_path):
    root, rng = tmp_path / "demo", random.Random(SEED)
    create_lake_project(
        root, {"lakefile.toml": make_path_dependency(root, {}), ".gitignore": ".lake\nlake-manifest.json\n"}
    )
    commit_all(write_files(root, {file: texts[1] for file, texts in CONTENTS_BY_FILE.items()}))
    run_git(root, "branch", "other")
    commit_all(write_files(root, {file: texts[0] for file, texts in CONTENTS_BY_FILE.items()}))
    fresh_reports, history = {}, []
    for index in range(STEP_COUNT):
        operation = OPERATIONS[index] if index < len(OPERATIONS) else rng.choice(OPERATIONS)
        operation(root, rng)
        history.append(operation.__name__)
        commit_all(root)
        tree_hash = run_git(root, "rev-parse", "HEAD^{tree}")
        if tree_hash not in fresh_reports:  # the cache is keyed by path, so a clone at a new path has none
            run_git(tmp_path, "clone", "--quiet", root, tree_hash)
            fresh_reports[tree_hash] = get_status(tmp_path / tree_hash)
        assert normalize_report(get_status(root), root) == normalize_report(
            fresh_reports[tree_hash], tmp_path / tree_hash
        ), history


def normalize_report(report, root):
    """Return `report` without the path of `root`, which Lake's messages about a dependency contain."""
    return repr(remove_timings(report)).replace(str(root), "")
