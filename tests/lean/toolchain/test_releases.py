"""Installation of an official release from a loopback mirror."""

import asyncio
import hashlib
import json
import resource
import shutil
import subprocess
import tarfile
from compression import zstd
from concurrent.futures import ThreadPoolExecutor

import pytest

from leanscaffold.config import Config, Context
from leanscaffold.lean.toolchain.discovery import ensure_toolchain
from leanscaffold.lean.toolchain.releases import get_platform_suffix
from leanscaffold.progress import Progress
from tests.lean.toolchain.mirror import (
    RELEASE_NAME,
    create_lean_archive,
    is_needed_for_report,
    is_needed_to_run_lean,
    make_tar,
)
from tests.support import create_lake_project, get_declaration_statuses, make_cli_command, run_cli

VALID_TAR = make_tar("top/a", "top/b")


@pytest.fixture(scope="session")
def small_archive(lean_installation, tmp_path_factory):
    archive = create_lean_archive(
        lean_installation, tmp_path_factory.mktemp("release") / "lean.tar.zst", is_needed_to_run_lean
    )
    yield archive
    archive.unlink()


@pytest.fixture
def workspace_root(machine_without_lean):
    yield create_lake_project(machine_without_lean / "workspace", {})
    shutil.rmtree(machine_without_lean / "home")  # pytest would keep each unpacked Lean


def list_cached_toolchain_files(cache_directory):
    paths = (path for kind in ("toolchains", "downloads") for path in cache_directory.glob(f"{kind}/[!.]*"))
    return [path.name for path in paths if path.name != "failures"]  # it records a failed download of bubblewrap


def test_status_reports_with_empty_home_and_no_lean_on_path(workspace_root, mirror, lean_installation, cache_directory):
    archive = create_lean_archive(lean_installation, workspace_root.parent / "home/lean.tar.zst", is_needed_for_report)
    mirror.add_release(archive)
    create_lake_project(workspace_root, {"Demo.lean": "theorem done : 1 = 1 := rfl\ntheorem todo : 2 = 2 := sorry\n"})
    result = run_cli("status", "-d", workspace_root, "--format", "json")
    assert get_declaration_statuses(json.loads(result.stdout)) == {"done": "proved", "todo": "sorry"}
    assert "Downloading Lean 4.33.0" in result.stderr
    assert (
        str(cache_directory / "toolchains" / RELEASE_NAME) in run_cli("setup", "-d", workspace_root, "--offline").stdout
    )
    assert mirror.requested_offsets == [0]


def test_concurrent_processes_threads_and_coroutines_install_once(
    workspace_root, mirror, small_archive, cache_directory
):
    async def get_installation_directory():
        return ensure_toolchain(workspace_root, Context(Config.from_environment())).prefix

    mirror.add_release(small_archive)
    process = subprocess.Popen(make_cli_command("setup", "-d", workspace_root), stdout=subprocess.DEVNULL)
    with ThreadPoolExecutor() as pool:
        installation_directories = set(
            pool.map(asyncio.run, [get_installation_directory(), get_installation_directory()])
        )
    assert process.wait() == 0
    assert installation_directories == {cache_directory / "toolchains" / RELEASE_NAME}
    assert mirror.requested_offsets == [0] and list_cached_toolchain_files(cache_directory) == [RELEASE_NAME]


def test_truncated_download_resumes_with_progress_and_checksum(workspace_root, mirror, small_archive, cache_directory):
    steps = []

    class RecordingProgress(Progress):
        def report_step(self, label, done=0, total=0):
            steps.append((label.split()[0], done, total))

    mirror.add_release(small_archive)
    mirror.disconnect_offset = 1_000_000
    assert "truncated after 1,000,000 bytes" in run_cli("setup", "-d", workspace_root, exit_code=3).stderr
    assert not list(cache_directory.glob("toolchains/[!.]*"))

    mirror.disconnect_offset = None
    mirror.requested_offsets.clear()
    with small_archive.open("rb") as stream:
        checksum = hashlib.file_digest(stream, "sha256").hexdigest()
    environment_variables = Config.from_environment().environment | {"LEANSCAFFOLD_LEAN_SHA256": checksum}
    toolchain = ensure_toolchain(
        workspace_root, Context(Config.from_environment(environment=environment_variables), RecordingProgress())
    )
    size = small_archive.stat().st_size
    assert toolchain.version == "4.33.0" and mirror.requested_offsets == [1_000_000]
    assert steps[0] == ("Downloading", 1_000_000, size) and ("Downloading", size, size) in steps
    assert steps[-1][0] == "Unpacking"


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_damaged_partial_download_is_replaced(supports_ranges, workspace_root, mirror, small_archive, cache_directory):
    mirror.add_release(small_archive)
    mirror.disconnect_offset = 1000
    run_cli("setup", "-d", workspace_root, exit_code=3)
    (partial_file,) = cache_directory.glob("downloads/*.part")
    partial_file.write_bytes(b"x" * 1000)
    mirror.disconnect_offset, mirror.supports_ranges = None, supports_ranges
    run_cli("setup", "-d", workspace_root)
    assert list_cached_toolchain_files(cache_directory) == [RELEASE_NAME]


def test_missing_release_names_url_without_password(workspace_root, mirror, cache_directory):
    variables = {"LEANSCAFFOLD_LEAN_RELEASES": mirror.url.replace("//", "//user:hunter2@")}
    message = run_cli("setup", "-d", workspace_root, exit_code=3, env=variables).stderr
    assert f"{mirror.url}/v4.33.0/{RELEASE_NAME}.tar.zst: HTTP 404" in message and "hunter2" not in message
    assert not list_cached_toolchain_files(cache_directory) and not mirror.proxied_hosts


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        pytest.param(zstd.compress(VALID_TAR)[:-3000], "truncated or damaged", id="truncated-frame"),
        pytest.param(zstd.compress(VALID_TAR[:4608]), "truncated or damaged", id="truncated-between-members"),
        pytest.param(b"<html>Log in</html>", "truncated or damaged", id="not-zstd"),
        pytest.param(zstd.compress(VALID_TAR), "has no bin/lean", id="not-lean"),
        pytest.param(zstd.compress(make_tar("top/../../escaped")), "unsafe member", id="parent-directory"),
        pytest.param(
            zstd.compress(make_tar(("top/link", tarfile.SYMTYPE, ".."), "top/link/escaped")),
            "unsafe member",
            id="symbolic-link",
        ),
        pytest.param(
            zstd.compress(make_tar(("top/escaped", tarfile.LNKTYPE, "../../x"))), "unsafe member", id="hard-link"
        ),
    ],
)
def test_invalid_archive_installs_nothing(content, expected_message, workspace_root, mirror, cache_directory):
    (workspace_root.parent / "archive").write_bytes(content)
    mirror.add_release(workspace_root.parent / "archive")
    assert expected_message in run_cli("setup", "-d", workspace_root, exit_code=3).stderr
    assert not list_cached_toolchain_files(cache_directory) and not list(workspace_root.parent.rglob("escaped"))


@pytest.mark.parametrize(
    ("version", "expected_message"), [("4.33.1", "SHA-256"), ("4.34.0", "contains Lean 4.33.0, not 4.34.0")]
)
def test_archive_of_another_version_is_rejected(
    version, expected_message, workspace_root, mirror, small_archive, cache_directory
):
    mirror.add_release(small_archive, version)
    create_lake_project(workspace_root, {"lean-toolchain": f"v{version}"})
    assert expected_message in run_cli("setup", "-d", workspace_root, exit_code=3).stderr
    assert not list_cached_toolchain_files(cache_directory)


@pytest.mark.parametrize("stage", ["download", "unpack"])
def test_write_failure_installs_nothing(stage, workspace_root, mirror, cache_directory):
    """A file size limit fails a write as a full disk does. The compressed archive is far smaller than its member."""
    member = tarfile.TarInfo("top/large")
    member.size = 2**20
    (workspace_root.parent / "archive").write_bytes(
        zstd.compress(make_tar("top/a")[:4608] + member.tobuf() + bytes(2**21))
    )
    mirror.add_release(workspace_root.parent / "archive")
    limit = 1000 if stage == "download" else 100_000
    result = run_cli(
        "setup",
        "-d",
        workspace_root,
        exit_code=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit,) * 2),
    )
    assert "could not write Lean 4.33.0" in result.stderr and "disk space" in result.stderr
    assert ("Unpacking" in result.stderr) == (stage == "unpack")
    assert not list_cached_toolchain_files(cache_directory)


def test_local_mirror_works_offline_and_replaces_interrupted_installation(
    workspace_root, small_archive, cache_directory
):
    archive = workspace_root.parent / "releases/v4.33.0" / f"{RELEASE_NAME}.tar.zst"
    archive.parent.mkdir(parents=True)
    archive.symlink_to(small_archive)
    create_lake_project(cache_directory / "toolchains" / f"{RELEASE_NAME}.partial", {"stale": ""})
    run_cli(
        "setup",
        "-d",
        workspace_root,
        "--offline",
        env={"LEANSCAFFOLD_LEAN_RELEASES": str(workspace_root.parent / "releases")},
    )
    assert list_cached_toolchain_files(cache_directory) == [RELEASE_NAME] and archive.exists()
    assert not list(cache_directory.glob("toolchains/*/stale"))


@pytest.mark.parametrize(
    ("system", "machine", "expected_platform"),
    [
        ("linux", "x86_64", "linux"),
        ("linux", "aarch64", "linux_aarch64"),
        ("darwin", "x86_64", "darwin"),
        ("darwin", "arm64", "darwin_aarch64"),
        ("win32", "AMD64", "windows"),
        ("linux", "riscv64", None),
    ],
)
def test_release_platform_name(system, machine, expected_platform):
    assert get_platform_suffix(system, machine) == expected_platform
