"""The Lean and Mathlib versions that `init` pins."""

import json

import pytest

from tests.lean.packages.fake_mathlib import commit_files
from tests.library.workspaces import make_page
from tests.support import TOOLCHAIN, run_cli, write_files


@pytest.fixture(autouse=True)
def empty_working_directory(cache_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def remote_url(fake_mathlib, tmp_path, monkeypatch):
    """Return a URL that leanscaffold treats as remote, and that git redirects to the fake Mathlib."""
    write_files(
        tmp_path, {"gitconfig": f'[url "{fake_mathlib.url.as_uri()}"]\ninsteadOf = https://git.invalid/mathlib\n'}
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    return "https://git.invalid/mathlib"


def run_init(root, page_commit, *arguments, **options):
    write_files(root.parent, {"page.txt": make_page("goal", "Mathlib", mathlib=page_commit)})
    return run_cli("init", "page.txt", "--dir", root, *arguments, **options)


def read_pins(root):
    packages = json.loads((root / "lake-manifest.json").read_text())["packages"]
    return (root / "lean-toolchain").read_text().strip(), {package["name"]: package["rev"] for package in packages}


def test_default_mathlib_commit_needs_no_network(tmp_path):
    run_init(tmp_path / "w", "0df444a", "--offline")
    toolchain, packages = read_pins(tmp_path / "w")
    assert toolchain == "leanprover/lean4:v4.33.1" and len(packages) == 9
    assert packages["mathlib"] == "0df444a360eaa60ab8c11dca51a86af692955474"


def test_older_mathlib_commit_offline_defers_manifest_to_setup(tmp_path):
    assert "`leanscaffold setup` will write" in run_init(tmp_path / "w", "c5ea003", "--offline").stderr
    assert (tmp_path / "w/lean-toolchain").read_text() == "leanprover/lean4:v4.30.0\n"
    assert "c5ea00351c28e24afc9f0f84379aa41082b1188f" in (tmp_path / "w/lakefile.toml").read_text()


def test_short_hash_is_looked_up_once_in_remote_repository(fake_mathlib, remote_url, tmp_path):
    short_hash, flags = fake_mathlib.pinned_commit[:7], ("--mathlib-url", remote_url)
    assert "--offline" in run_init(tmp_path / "a", short_hash, *flags, "--offline", exit_code=3).stderr
    run_init(tmp_path / "a", short_hash, *flags)
    run_init(tmp_path / "b", short_hash, *flags, "--offline")
    expected = TOOLCHAIN, {"mathlib": fake_mathlib.pinned_commit, "batteries": fake_mathlib.batteries_commit}
    assert read_pins(tmp_path / "a") == read_pins(tmp_path / "b") == expected


def test_mathlib_flag_overrides_page(fake_mathlib, remote_url, tmp_path):
    result = run_init(tmp_path / "w", fake_mathlib.pinned_commit[:7], "--mathlib-url", remote_url, "--mathlib", "main")
    assert (
        read_pins(tmp_path / "w")[1]["mathlib"] == fake_mathlib.head_commit
        and fake_mathlib.pinned_commit[:7] in result.stderr
    )


def test_init_rejects_other_commit_in_existing_workspace(fake_mathlib, tmp_path):
    run_init(tmp_path / "w", fake_mathlib.pinned_commit[:7], "--mathlib-url", fake_mathlib.url)
    message = run_init(tmp_path / "w", fake_mathlib.head_commit[:7], exit_code=2).stderr
    assert fake_mathlib.pinned_commit[:7] in message and fake_mathlib.head_commit[:7] in message


def test_invalid_url_or_revision_is_rejected(fake_mathlib, http_server, tmp_path):
    other_commit = commit_files(tmp_path / "other", {"README": ""})
    for flags, exit_code, expected_message in (
        ((fake_mathlib.url,), 2, "has no commit abcdef0"),
        ((tmp_path / "absent",), 2, "not a git repository"),
        ((tmp_path / "other", "--mathlib", other_commit), 2, "no lakefile"),
        ((fake_mathlib.url, "--mathlib=--all"), 2, "not a commit"),
        ((f"{http_server.url}/mathlib",), 3, "could not reach"),
    ):
        assert (
            expected_message in run_init(tmp_path / "w", "abcdef0", "--mathlib-url", *flags, exit_code=exit_code).stderr
        )
    assert not (tmp_path / "w").exists()
