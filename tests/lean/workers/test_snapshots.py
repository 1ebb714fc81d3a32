"""A snapshot, a saved Lean `Environment`, is written at the second use of its imports and reused until one changes."""

import os

import pytest

from leanscaffold import Config, Workspace
from leanscaffold.cache.entry import is_complete
from leanscaffold.lean.workers.snapshots import MAX_SNAPSHOTS, ImportSnapshotCache
from tests.lean.packages.fake_mathlib import commit_files, render_manifest
from tests.lean.workers.samples import assert_artifacts_equal_those_of_lake_build
from tests.support import (
    LIBRARY_LAKEFILE,
    create_lake_project,
    get_declaration_statuses,
    get_status,
    run_lake,
    write_files,
)

# Its initializer registers an attribute, whose extension has to work in a process that has loaded a snapshot.
MATHLIB_FILES = {
    ".gitignore": ".lake\n",
    "lakefile.toml": 'name = "mathlib"\n[[lean_lib]]\nname = "Mathlib"\n',
    "Mathlib/Attribute.lean": "import Lean\nregister_simp_attr answers\n",
}
LAKEFILE = LIBRARY_LAKEFILE + 'globs = ["Demo.+"]\n'
MATHLIB_MODULE_TEMPLATE = "import Mathlib.Attribute\n@[answers] def answer := {}\n"
BASE_MODULE = "import Mathlib\n@[answers] def twice := answer + answer\n"
CLAIM_MODULE_TEMPLATE = (
    "import Mathlib\nimport Demo.Base\n-- {}\ntheorem claim : twice = 84 := by simp only [answers]\n"
)


@pytest.fixture
def snapshot_directory(tmp_path, monkeypatch, link_compiled_probe):
    """Return the snapshot directory of a new user cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    link_compiled_probe()
    return tmp_path / "cache/leanscaffold/snapshots"


def pin_mathlib(root, repository, answer):
    commit = commit_files(repository, MATHLIB_FILES | {"Mathlib.lean": MATHLIB_MODULE_TEMPLATE.format(answer)})
    requirement = f'[[require]]\nname = "mathlib"\ngit = "{repository}"\nrev = "{commit}"\n'
    manifest = render_manifest(("mathlib", repository, commit, False))
    create_lake_project(root, {"lakefile.toml": LAKEFILE + requirement, "lake-manifest.json": manifest})
    run_lake(root, "build", "+Mathlib")


def test_snapshot_is_reused_until_it_or_a_compiled_file_changes(tmp_path, snapshot_directory):
    root = write_files(tmp_path / "workspace", {"Demo/Base.lean": BASE_MODULE})

    def get_status_after_edit(comment):
        return get_declaration_statuses(
            get_status(write_files(root, {"Demo/Claim.lean": CLAIM_MODULE_TEMPLATE.format(comment)}))
        )["claim"]

    pin_mathlib(root, tmp_path / "mathlib", 42)
    assert get_status_after_edit("first import") == "proved"
    [snapshot_path] = snapshot_directory.glob("imports-*")
    assert not is_complete(snapshot_path)
    assert get_status_after_edit("second import") == "proved"
    inode = (snapshot_path / "environment").stat().st_ino

    assert get_status_after_edit("loaded") == "proved"
    assert is_complete(snapshot_path) and (snapshot_path / "environment").stat().st_ino == inode
    assert_artifacts_equal_those_of_lake_build(root)

    pin_mathlib(root, tmp_path / "mathlib", 43)
    assert get_status_after_edit("another Mathlib at the same paths") == "error"
    assert (snapshot_path / "environment").stat().st_ino != inode

    (snapshot_path / "environment").write_bytes(b"olean")
    with Workspace(root, Config.from_environment(offline=True)).open_verifier() as verifier:
        candidate = "import Mathlib\ntheorem current : answer = 43 := rfl\n"
        assert verifier.verify_candidate(None, candidate).verdict == "accepted"
    assert (snapshot_path / "environment").stat().st_size > 2**20


def test_only_saved_snapshots_evict_the_least_recently_used(tmp_path):
    store = ImportSnapshotCache(tmp_path, tmp_path / "worker", [])
    files = {"environment": b"", "file-groups": b"", "files.json": b"[]"}
    snapshot_paths = [
        store.get_snapshot_directory(("Init", f"Library{index}"), {}) for index in range(MAX_SNAPSHOTS + 2)
    ]
    for index, snapshot_path in enumerate(snapshot_paths):
        assert [
            store.record_import_and_check_repeat(snapshot_path),
            store.record_import_and_check_repeat(snapshot_path),
        ] == [False, True]
        store.save_snapshot(snapshot_path, lambda: files, start_time=0)
        for path in snapshot_path.iterdir():
            os.utime(path, (index, index))
        store.record_import_and_check_repeat(store.get_snapshot_directory(("Init", f"ImportedOnce{index}"), {}))
    assert list(filter(is_complete, snapshot_paths)) == snapshot_paths[2:]
