"""The shared checkout of Mathlib, with real Lake and git."""

import json
import os
import shlex
import shutil
import subprocess
import threading
import time
from copy import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import psutil
import pytest

from leanscaffold.api.setup import install_dependencies
from leanscaffold.cache.paths import resolve_shared_checkout, strip_extended_prefix
from leanscaffold.config import Config, Context
from tests.lean.packages.fake_mathlib import commit_files, render_manifest
from tests.support import (
    create_lake_project,
    find_lean_program,
    get_declaration_statuses,
    get_status,
    make_cli_command,
    run_cli,
    run_git,
    run_lake,
    write_files,
)


def can_build_with_plain_lake(root):
    """Return whether plain Lake finds the pinned Mathlib built, and the workspace's theorem about it holds."""
    run_lake(root, "build", "--no-build", "+Mathlib")
    return "successfully" in run_lake(root, "build", "Demo")


def list_shared_checkouts(cache_directory):
    return sorted(cache_directory.glob("packages/mathlib-*"))


@pytest.fixture(scope="module")
def built_workspace(fake_mathlib, tmp_path_factory):
    """Build a project with plain Lake. The fake cache tool copies its artifacts."""
    root = fake_mathlib.create_workspace(tmp_path_factory.mktemp("plain"))
    run_lake(root, "build", "Demo", "cache")
    return root


@pytest.fixture
def cache_script(built_workspace, tmp_path, monkeypatch):
    """Make the cache tool succeed. Each run appends its arguments to the file `calls`."""
    script = f'echo "$*" >> {shlex.quote(str(tmp_path / "calls"))}; ' + "".join(
        f"mkdir -p {directory} && cp -R {shlex.quote(str(built_workspace / directory))}/. {directory}; "
        for name in ("mathlib", "batteries")
        for directory in (f".lake/packages/{name}/.lake/build/{part}" for part in ("lib", "ir"))
    )
    monkeypatch.setenv("MATHLIB_CACHE_SCRIPT", script)
    return script


@pytest.fixture
def workspaces(fake_mathlib, cache_directory, tmp_path):
    first, second = (
        fake_mathlib.create_workspace(tmp_path / "first"),
        fake_mathlib.create_workspace(tmp_path / "second"),
    )
    run_cli("setup", "-d", first, "--from-source", "--offline")
    run_cli("setup", "-d", second, "--offline")
    return first, second


def test_cache_miss_suggests_from_source(fake_mathlib, cache_directory, tmp_path):
    root = fake_mathlib.create_workspace(tmp_path / "w")
    for flags, expected_message in (([], "not found in the cache"), (["--offline"], "--offline forbids")):
        result = run_cli("setup", "-d", root, *flags, exit_code=3)
        assert "--from-source" in result.stderr and expected_message in result.stderr
    assert not list(cache_directory.rglob("Basic.olean"))


def test_concurrent_runs_download_artifacts_once(fake_mathlib, cache_directory, cache_script, tmp_path):
    roots = [fake_mathlib.create_workspace(tmp_path / name) for name in ("a", "b")]
    runs = [
        subprocess.Popen(make_cli_command("setup", "-d", root), stdout=subprocess.PIPE) for root in (*roots, roots[0])
    ]
    assert [process.communicate() and process.returncode for process in runs] == [0, 0, 0]
    assert (tmp_path / "calls").read_text() == "get\n"
    assert len(list_shared_checkouts(cache_directory)) == 1
    assert all(map(can_build_with_plain_lake, roots))
    assert all((root / ".lake/packages/mathlib").resolve().is_relative_to(cache_directory) for root in roots)


def test_partly_unpacked_files_are_discarded_after_kill(fake_mathlib, cache_directory, cache_script, tmp_path):
    root, marker = fake_mathlib.create_workspace(tmp_path / "w"), tmp_path / "marker"
    hanging_script = (
        f"{cache_script} : > .lake/packages/mathlib/.lake/build/lib/lean/Mathlib/Basic.olean; touch {marker}; sleep 60"
    )
    process = psutil.Popen(
        make_cli_command("setup", "-d", root), env={**os.environ, "MATHLIB_CACHE_SCRIPT": hanging_script}
    )
    while not marker.exists() and process.poll() is None:
        time.sleep(0.05)
    for process_to_kill in [process, *process.children(recursive=True)]:
        process_to_kill.kill()
    process.wait()
    assert not (root / ".lake/packages/mathlib").exists()
    run_cli("setup", "-d", root)
    assert can_build_with_plain_lake(root)


def test_lake_clean_keeps_shared_artifacts(workspaces, cache_directory):
    first, second = workspaces
    (olean,) = cache_directory.glob("packages/*/built/mathlib/lib/lean/Mathlib/Basic.olean")
    original_mtime = olean.stat().st_mtime_ns
    run_lake(first, "clean")
    run_cli("setup", "-d", second, "--offline")
    assert can_build_with_plain_lake(second) and olean.stat().st_mtime_ns == original_mtime


def test_lake_update_leaves_other_workspace_at_its_pin(workspaces, fake_mathlib, cache_directory):
    first, second = workspaces
    write_files(
        first,
        {
            "lakefile.toml": fake_mathlib.render_lakefile("main"),
            "Demo.lean": "import Mathlib\nexample : answer = 43 := rfl",
        },
    )
    run_lake(first, "update")
    run_lake(first, "build", "Demo")
    assert run_git(second / ".lake/packages/mathlib", "rev-parse", "HEAD") == fake_mathlib.head_commit

    assert "resetting it to the pinned revision" in run_cli("setup", "-d", second, "--offline").stderr
    assert can_build_with_plain_lake(second)
    assert "--from-source" in run_cli("setup", "-d", first, "--offline", exit_code=3).stderr
    assert not (first / ".lake/packages/mathlib").is_symlink()
    run_cli("setup", "-d", first, "--offline", "--from-source")
    assert (
        can_build_with_plain_lake(first)
        and can_build_with_plain_lake(second)
        and len(list_shared_checkouts(cache_directory)) == 2
    )


def test_edit_to_shared_checkout_is_rejected_and_kept(workspaces, cache_directory):
    first, second = workspaces
    edited_file = first / ".lake/packages/mathlib/Mathlib/Basic.lean"
    edited_file.write_text("def answer := 7\n")
    assert "Mathlib/Basic.lean" in run_cli("setup", "-d", second, "--offline", exit_code=3).stderr
    assert "has been edited" in run_cli("cache", "prune", "--all").stderr
    assert edited_file.read_text() == "def answer := 7\n"

    run_git(edited_file.parent, "stash", "--include-untracked")
    (first / ".lake/packages/batteries/Batteries.lean").unlink()
    run_cli("setup", "-d", second, "--offline")
    assert can_build_with_plain_lake(second)
    assert "has a git stash" in run_cli("cache", "prune", "--all").stderr and edited_file.exists()

    readme = write_files(first / ".lake/packages/mathlib", {"README.md": "my notes"}) / "README.md"
    edited_file.unlink()
    assert "README.md" in run_cli("setup", "-d", second, "--offline", exit_code=3).stderr
    assert readme.read_text() == "my notes"


def test_cache_list_and_prune(workspaces, cache_directory):
    first, second = workspaces
    write_files(cache_directory, {"workspaces/old/facts": "x", "snapshots/new": "x", "notes/mine": "x"})
    for path in (cache_directory / "workspaces/old/facts", cache_directory / "workspaces/old"):
        os.utime(path, (0, 0))
    cache_entries = json.loads(run_cli("cache", "list", "--format", "json").stdout)["entries"]
    assert cache_entries[0]["kind"] == "packages" and cache_entries[0]["used_by"] == [str(first), str(second)]
    assert f"linked from {first}" in run_cli("cache", "list").stdout

    shutil.rmtree(first)
    assert [entry["name"] for entry in json.loads(run_cli("cache", "prune", "--format", "json").stdout)["removed"]] == [
        "old"
    ]
    assert list_shared_checkouts(cache_directory)[0].name in run_cli("cache", "prune", "--all", "--dry-run").stdout
    (second / ".lake/packages/mathlib").unlink()
    run_cli("cache", "prune")
    assert not list_shared_checkouts(cache_directory) and (cache_directory / "snapshots/new").exists()
    run_cli("cache", "prune", "--all")
    assert not (cache_directory / "snapshots/new").exists() and (cache_directory / "notes/mine").exists()

    run_cli("setup", "-d", second, "--offline", "--from-source")  # over the link that now dangles
    assert can_build_with_plain_lake(second)


def test_local_mathlib_is_verified_but_not_changed(built_workspace, fake_mathlib, cache_directory, tmp_path):
    root = shutil.copytree(built_workspace, tmp_path / "w")
    checkout = root / ".lake/packages/mathlib"
    (checkout / ".lake/build/lib/lean/Mathlib.olean").unlink()
    write_files(root, {"Demo.lean": "import Mathlib.Basic\n"})
    run_cli("setup", "-d", root, "--offline")  # all that it imports is there
    write_files(root, {"Demo.lean": "import Mathlib\n"})
    assert "--from-source" in run_cli("setup", "-d", root, "--offline", exit_code=3).stderr
    run_cli("setup", "-d", root, "--offline", "--from-source")
    assert not checkout.is_symlink() and not list_shared_checkouts(cache_directory)
    run_cli("setup", "-d", root, "--offline")  # records that Lake has found it up to date
    write_files(checkout, {".lake/build/lib/lean/Mathlib/Basic.trace": '{"depHash": "0000000000000000"}'})
    assert "--from-source" in run_cli("setup", "-d", root, "--offline", exit_code=3).stderr

    write_files(checkout, {"Mathlib/Extra.lean": ""})
    assert "Extra.lean" in run_cli("setup", "-d", root, "--offline", exit_code=3).stderr
    run_git(checkout, "checkout", "--quiet", fake_mathlib.head_commit)
    message = run_cli("setup", "-d", root, "--offline", exit_code=3).stderr
    assert fake_mathlib.pinned_commit[:7] in message and fake_mathlib.head_commit[:7] in message
    assert run_git(checkout, "rev-parse", "HEAD") == fake_mathlib.head_commit


def test_missing_manifest_is_written_and_other_dependencies_stay_local(
    workspaces, fake_mathlib, cache_directory, tmp_path
):
    lakefile = (
        "import Lake\nopen Lake DSL\npackage «up»\n"
        f'require mathlib from git\n  "{fake_mathlib.url}" @\n  "{fake_mathlib.pinned_commit}"\n'
    )
    root = create_lake_project(tmp_path / "upstream", {"lakefile.lean": lakefile})
    (root / "lakefile.toml").unlink()
    assert (
        json.loads(run_cli("setup", "-d", root, "--offline", "--format", "json").stdout)["mathlib"]
        == fake_mathlib.pinned_commit
    )
    assert "out of date" not in run_lake(root, "build", "--no-build", "+Mathlib")

    commit = commit_files(tmp_path / "extra", {"lakefile.toml": 'name = "extra"\n'})
    first = workspaces[0]
    pins = json.loads((first / "lake-manifest.json").read_text())
    pins["packages"] += json.loads(render_manifest(("extra", tmp_path / "extra", commit, False)))["packages"]
    requirement = f'[[require]]\nname = "extra"\ngit = "{tmp_path / "extra"}"\nrev = "{commit}"\n'
    write_files(
        first, {"lake-manifest.json": json.dumps(pins), "lakefile.toml": fake_mathlib.render_lakefile() + requirement}
    )
    run_cli("setup", "-d", first, "--offline")
    assert (first / ".lake/packages/extra/lakefile.toml").exists() and not (first / ".lake/packages/extra").is_symlink()
    assert len(list_shared_checkouts(cache_directory)) == 1


def test_git_hook_variables_are_not_passed_to_git_in_mathlib(fake_mathlib, cache_directory, tmp_path):
    root = fake_mathlib.create_workspace(tmp_path / "w")
    head_commit = commit_files(root, {})
    git_hook_variables = {
        "GIT_DIR": str(root / ".git"),
        "GIT_INDEX_FILE": str(root / ".git/index"),
        "GIT_WORK_TREE": str(root),
    }
    run_cli("setup", "-d", root, "--offline", "--from-source", env=git_hook_variables)
    assert run_git(root, "rev-parse", "HEAD") == head_commit and run_git(root, "status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["mathlib", "other"])
@pytest.mark.parametrize("with_manifest", [True, False])
def test_offline_clones_nothing(name, with_manifest, cache_directory, tmp_path, http_server):
    url, revision = f"{http_server.url}/{name}", "1" * 40
    lakefile = f'name = "demo"\n[[require]]\nname = "{name}"\ngit = "{url}"\nrev = "{revision}"\n'
    root = create_lake_project(tmp_path / "w", {"lakefile.toml": lakefile})
    if with_manifest:
        write_files(root, {"lake-manifest.json": render_manifest((name, url, revision, False))})
    message = run_cli("setup", "-d", root, "--offline", exit_code=3).stderr
    assert "--offline" in message and name in message.lower()
    assert not http_server.requests


def test_offline_allows_pin_that_lakefile_does_not_require(cache_directory, tmp_path, http_server):
    root = create_lake_project(
        tmp_path / "w", {"lake-manifest.json": render_manifest(("docs", http_server.url, "1" * 40, False))}
    )
    run_cli("setup", "-d", root, "--offline")
    assert not http_server.requests


def test_damaged_manifest_is_rejected(fake_mathlib, cache_directory, tmp_path):
    root = fake_mathlib.create_workspace(tmp_path / "w")
    valid_manifest = (root / "lake-manifest.json").read_text()
    for damaged_manifest, expected_message in (
        (valid_manifest[:-9], "not a Lake manifest"),
        (valid_manifest.replace(fake_mathlib.batteries_commit, "main"), "`rev` of batteries"),
        (valid_manifest.replace('"name": "batteries"', '"name": "../outside"'), "cannot be the name"),
        (valid_manifest.replace(".lake/packages", r"\u0000"), "null character"),
    ):
        write_files(root, {"lake-manifest.json": damaged_manifest})
        message = run_cli("setup", "-d", root, "--offline", exit_code=2).stderr
        assert "lake-manifest.json" in message and expected_message in message
    assert not list_shared_checkouts(cache_directory)


@pytest.mark.needs("bwrap")
@pytest.mark.needs("curl")
def test_sandboxed_status_installs_all_dependencies(
    fake_mathlib, built_workspace, cache_directory, tmp_path, monkeypatch, link_compiled_probe
):
    """The cache tool can reach its server, but neither the workspace nor git's configuration."""
    link_compiled_probe()
    other_package_files = {
        "lakefile.toml": 'name = "other"\n[[lean_lib]]\nname = "Other"\n',
        "Other.lean": "def upstream := 1\n",
    }
    pins = [
        ("mathlib", fake_mathlib.url, fake_mathlib.pinned_commit, False),
        ("batteries", fake_mathlib.batteries_url, fake_mathlib.batteries_commit, True),
    ]
    pins.append(("other", tmp_path / "other", commit_files(tmp_path / "other", other_package_files), False))
    requirement = f'[[require]]\nname = "other"\ngit = {json.dumps(str(pins[2][1]))}\nrev = "{pins[2][2]}"\n'
    files = {
        "lakefile.toml": fake_mathlib.render_lakefile() + requirement,
        "lake-manifest.json": render_manifest(*pins),
    }
    root = write_files(
        fake_mathlib.create_workspace(tmp_path / "work"),
        files | {"Demo/Downstream.lean": "import Other\ndef downstream := upstream\n"},
    )
    artifact_directories = [
        f".lake/packages/{name}/.lake/build/{part}" for name in ("mathlib", "batteries") for part in ("lib", "ir")
    ]
    subprocess.run(["tar", "-cf", tmp_path / "built.tar", *artifact_directories], cwd=built_workspace, check=True)

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        confinement_check = f"! ls {shlex.quote(str(root))} && ! touch .lake/packages/mathlib/.git/config"
        download_command = f"curl -s --noproxy '*' http://127.0.0.1:{server.server_port}/built.tar"
        monkeypatch.setenv(
            "MATHLIB_CACHE_SCRIPT",
            f"{confinement_check} && {download_command} | tar -x --no-same-owner --keep-directory-symlink",
        )
        report = json.loads(run_cli("status", "-d", root, "--sandbox", "--format", "json").stdout)
    assert get_declaration_statuses(report) == {"is_pinned": "proved", "downstream": "proved"}


def test_modules_outside_mathlib_are_requested_from_cache_and_built(
    fake_mathlib, cache_directory, cache_script, tmp_path
):
    root = fake_mathlib.create_workspace(tmp_path / "w")
    write_files(root, {"Demo/Extra.lean": "import Archive.First\n", "Notes.lean": "import scripts.unlisted\n"})
    assert "scripts.unlisted, which Lake cannot build" in run_cli("setup", "-d", root).stderr
    run_lake(root, "build", "--no-build", "+Archive.First")
    (root / "Notes.lean").unlink()
    run_cli("setup", "-d", root)
    assert (tmp_path / "calls").read_text() == "get\nget Archive.First scripts.unlisted\n"


@pytest.mark.needs("bwrap")
def test_sandboxed_status_builds_import_added_later(fake_mathlib, tmp_path):
    """This uses the common test cache, which has the compiled probe, and another spelling of Mathlib's URL."""
    fake_mathlib = replace(fake_mathlib, url=fake_mathlib.url.as_uri())
    root = fake_mathlib.create_workspace(tmp_path / "w")
    helper_lakefile = 'name = "helper"\n[[lean_lib]]\nname = "Helper"\n'
    write_files(tmp_path / "helper", {"lakefile.toml": helper_lakefile, "Helper.lean": "import Archive.Third\n"})
    manifest = json.loads((root / "lake-manifest.json").read_text())
    manifest["packages"].append(
        {"type": "path", "name": "helper", "dir": "../helper", "inherited": False, "configFile": "lakefile.toml"}
    )
    lakefile = fake_mathlib.render_lakefile() + '[[require]]\nname = "helper"\npath = "../helper"\n'
    write_files(root, {"lakefile.toml": lakefile, "lake-manifest.json": json.dumps(manifest)})
    run_cli("setup", "-d", root, "--offline", "--from-source")
    try:
        assert get_declaration_statuses(get_status(root, "--sandbox")) == {"is_pinned": "proved"}
        write_files(root, {"Demo.lean": "import Archive.Second\nimport Helper\ntheorem same : second = third := rfl\n"})
        assert get_declaration_statuses(get_status(root, "--sandbox")) == {"same": "proved"}
    finally:
        shutil.rmtree(resolve_shared_checkout(root / ".lake/packages/mathlib"))


@pytest.mark.parametrize("with_manifest", [True, False])
def test_conda_lean_is_rejected_before_any_download(
    with_manifest, fake_mathlib, cache_directory, tmp_path, http_server
):
    root = replace(fake_mathlib, url=f"{http_server.url}/mathlib").create_workspace(tmp_path / "w")
    if not (find_lean_program(root, "lean").parent.parent / "conda-meta").is_dir():
        pytest.skip("this Lean is not conda-forge's build")
    if not with_manifest:
        (root / "lake-manifest.json").unlink()
    assert "conda-forge's build" in run_cli("setup", "-d", root, exit_code=3).stderr
    assert not http_server.requests
    assert "could not reach" in run_cli("setup", "-d", root, "--from-source", exit_code=3).stderr


def test_edit_to_dependency_survives_change_of_pin(cache_directory, tmp_path):
    url = tmp_path / "dependency"
    old_commit = commit_files(url, {"lakefile.toml": 'name = "other"\n'})
    new_commit = commit_files(url, {"README.md": ""})
    lakefile = f'name = "demo"\n[[require]]\nname = "other"\ngit = "{url}"\n'
    root = create_lake_project(tmp_path / "w", {"lakefile.toml": lakefile})
    write_files(root, {"lake-manifest.json": render_manifest(("other", url, old_commit, False))})
    run_cli("setup", "-d", root, "--offline")
    checkout = write_files(root / ".lake/packages/other", {"Draft.lean": "def draft := 1\n"})
    write_files(root, {"lake-manifest.json": render_manifest(("other", url, new_commit, False))})
    assert "Draft.lean" in run_cli("setup", "-d", root, "--offline", exit_code=3).stderr
    (root / "lake-manifest.json").unlink()
    assert "Draft.lean" in run_cli("setup", "-d", root, "--offline", exit_code=3).stderr
    assert (checkout / "Draft.lean").exists()


def test_links_are_recognized_in_custom_cache_and_kept_for_other_workspace(fake_mathlib, cache_directory, tmp_path):
    root = fake_mathlib.create_workspace(tmp_path / "w")
    context = Context(Config.from_environment(cache_directory=tmp_path / "custom", offline=True))
    install_dependencies(root, context, from_source=True)
    link = root / ".lake/packages/mathlib"
    assert resolve_shared_checkout(link).is_relative_to(tmp_path / "custom")

    other_root = fake_mathlib.create_workspace(tmp_path / "other", fake_mathlib.head_commit)
    manifest = other_root / "lake-manifest.json"
    manifest.write_text(manifest.read_text().replace(".lake/packages", "../w/.lake/packages"))
    assert "outside the workspace" in run_cli("setup", "-d", other_root, "--offline", exit_code=2).stderr
    assert run_git(link, "rev-parse", "HEAD") == fake_mathlib.pinned_commit


@pytest.mark.parametrize(
    ("link_target", "expected_path"),
    [(r"\\?\C:\cache", r"C:\cache"), (r"\\?\UNC\host\share", r"\\host\share"), ("/cache", "/cache")],
)
def test_windows_link_prefix_is_removed(link_target, expected_path):
    assert strip_extended_prefix(link_target) == expected_path
