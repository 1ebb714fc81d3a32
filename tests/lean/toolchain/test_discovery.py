"""The order in which the sources of Lean and bubblewrap are tried."""

import asyncio
import json
import os
import shutil
import sys

import pytest

from leanscaffold.config import Config, Context
from leanscaffold.lean.toolchain.bubblewrap import ensure_bubblewrap
from leanscaffold.lean.toolchain.discovery import ToolchainRequest, install_conda_lean, list_installers
from leanscaffold.lean.toolchain.releases import install_release
from leanscaffold.progress import Progress
from tests.lean.toolchain.mirror import RELEASE_NAME
from tests.support import LIBRARY_LAKEFILE, create_lake_project, run_cli, write_files

MATHLIB_LAKEFILE = LIBRARY_LAKEFILE + '[[require]]\nname = "mathlib"\ngit = "https://git.invalid/mathlib"\n'

pytestmark = pytest.mark.usefixtures("machine_without_lean")


def run_setup(directory, pin, *arguments, **options):
    return run_cli(
        "setup", "-d", create_lake_project(directory / "workspace", {"lean-toolchain": pin}), *arguments, **options
    )


def link_toolchain(lean_installation, installation_directory):
    installation_directory.mkdir(parents=True)
    for name in ("bin", "lib"):
        (installation_directory / name).symlink_to(lean_installation / name)
    return installation_directory


def add_failing_elan(bin_directory):
    """Add an elan that rejects every command, as an old one rejects `dump-state`."""
    write_files(bin_directory, {"elan": "#!/bin/sh\necho USAGE >&2\nexit 1\n"})
    (bin_directory / "elan").chmod(0o755)
    for name in ("lake", "lean"):
        os.link(bin_directory / "elan", bin_directory / name)


def test_mismatching_lean_on_path_leads_to_download(lean_installation, mirror, tmp_path):
    message = run_setup(
        tmp_path, "leanprover/lean4:v4.33.1\n", exit_code=3, env={"PATH": str(lean_installation / "bin")}
    ).stderr
    assert "v4.33.1" in message and f"{lean_installation} is 4.33.0" in message and "HTTP 404" in message
    assert len(mirror.requested_offsets) == 1 and not (tmp_path / "workspace/.lake").exists()


def test_broken_lean_on_path_is_skipped(lean_installation, tmp_path):
    write_files(tmp_path / "bin", {"lake": "#!/bin/sh\nexit 1\n"})
    (tmp_path / "bin/lake").chmod(0o755)
    search_path = os.pathsep.join([str(tmp_path / "bin"), str(lean_installation / "bin")])
    assert str(lean_installation) in run_setup(tmp_path, "v4.33.0", "--offline", env={"PATH": search_path}).stdout


def test_pin_with_byte_order_mark_and_crlf(lean_installation, tmp_path):
    result = run_setup(
        tmp_path, "\ufeffv4.33.0\r\n\r\n", "--format", "json", env={"PATH": str(lean_installation / "bin")}
    )
    assert json.loads(result.stdout)["toolchain"] == {"pinned": "v4.33.0", "used": "4.33.0"}


@pytest.mark.parametrize(
    ("pin", "flags", "expected_message"),
    [
        ("someone/lean4:v4.33.0", [], "only elan can install"),
        ("leanprover/lean4:nightly-2026-07-01", [], "only elan can install"),
        ("leanprover/lean4:v4.20.0", [], "needs v4.29 or newer"),
        ("leanprover/lean4:v4.33.0", ["--offline"], "--offline forbids"),
    ],
)
def test_unavailable_toolchain_downloads_nothing(pin, flags, expected_message, mirror, tmp_path):
    assert expected_message in run_setup(tmp_path, pin, *flags, exit_code=3).stderr
    assert not mirror.requested_offsets and not mirror.proxied_hosts


@pytest.mark.parametrize(
    ("pin", "lakefile", "expected_installers"),
    [
        ("v4.33.0", LIBRARY_LAKEFILE, [install_conda_lean, install_release]),
        ("v4.29.0-rc3", LIBRARY_LAKEFILE, [install_release]),
        ("v4.33.0", MATHLIB_LAKEFILE, [install_release]),
    ],
    ids=["core", "release-candidate", "mathlib"],
)
def test_order_of_installers_without_mirror(pin, lakefile, expected_installers, tmp_path):
    root = create_lake_project(tmp_path / "workspace", {"lean-toolchain": pin, "lakefile.toml": lakefile})
    config = Config(cache_directory=tmp_path / "cache")
    installers = list_installers(ToolchainRequest(root, config), Context(config))
    assert [installer.func for installer in installers] == expected_installers


@pytest.mark.parametrize("name", ["lean-4.33.0", RELEASE_NAME])
def test_cached_toolchain_is_used_only_when_complete(name, lean_installation, cache_directory, tmp_path):
    installation_directory = link_toolchain(lean_installation, cache_directory / "toolchains" / name)
    run_setup(tmp_path, "v4.33.0", "--offline", exit_code=3)
    assert name in run_cli("cache", "prune", "--dry-run").stdout
    write_files(installation_directory, {".leanscaffold-complete": ""})
    assert name not in run_cli("cache", "prune", "--dry-run").stdout
    assert str(installation_directory) in run_setup(tmp_path, "v4.33.0").stdout


def test_cached_conda_build_is_skipped_for_mathlib(lean_installation, cache_directory, tmp_path):
    write_files(
        link_toolchain(lean_installation, cache_directory / "toolchains/lean-4.33.0"), {".leanscaffold-complete": ""}
    )
    root = create_lake_project(tmp_path / "workspace", {"lakefile.toml": MATHLIB_LAKEFILE})
    assert f"{RELEASE_NAME}.tar.zst: HTTP 404" in run_cli("setup", "-d", root, exit_code=3).stderr


@pytest.mark.parametrize("elan_home", ["home/.elan", "custom"])
def test_elan_directory_is_used_without_elan_on_path(elan_home, lean_installation, tmp_path):
    installation_directory = link_toolchain(
        lean_installation, tmp_path / elan_home / "toolchains/leanprover--lean4---v4.33.0"
    )
    variables = {"ELAN_HOME": str(tmp_path / elan_home)} if elan_home == "custom" else {}
    assert str(installation_directory) in run_setup(tmp_path, "4.33.0", env=variables).stdout


def test_path_pin_needs_elan(lean_installation, tmp_path):
    assert "only elan" in run_setup(tmp_path, str(lean_installation), exit_code=3).stderr


def test_elan_without_dump_state_resolves_channel_and_default_offline(lean_installation, tmp_path):
    add_failing_elan(tmp_path / "bin")
    message = run_setup(tmp_path, "stable", "--offline", exit_code=3).stderr
    assert "--offline forbids" in message and "USAGE" not in message
    installation_directory = link_toolchain(
        lean_installation, tmp_path / "home/.elan/toolchains/leanprover--lean4---stable"
    )
    assert str(installation_directory) in run_setup(tmp_path, "stable", "--offline").stdout

    write_files(tmp_path / "home/.elan", {"settings.toml": 'default_toolchain = "leanprover/lean4:stable"\n'})
    (tmp_path / "workspace/lean-toolchain").unlink()
    assert str(installation_directory) in run_cli("setup", "-d", tmp_path / "workspace", "--offline").stdout


def test_mirror_is_preferred_to_installation_by_elan(mirror, tmp_path):
    add_failing_elan(tmp_path / "bin")
    message = run_setup(tmp_path, "v4.30.0", exit_code=3).stderr
    assert "HTTP 404" in message and "USAGE" not in message


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap runs on Linux only")
def test_bubblewrap_is_found_on_path_then_in_the_cache_then_downloaded(mirror, cache_directory, tmp_path):
    notices = []

    class RecordingProgress(Progress):
        def report_notice(self, message):
            notices.append(message)

    async def find_bubblewrap(**settings):
        return ensure_bubblewrap(Context(Config.from_environment(**settings), RecordingProgress()))

    assert asyncio.run(find_bubblewrap(offline=True)) is None
    assert "--offline" in notices.pop() and not mirror.proxied_hosts

    assert asyncio.run(find_bubblewrap()) is None
    assert "could not install bubblewrap" in notices.pop() and mirror.proxied_hosts
    mirror.proxied_hosts.clear()
    assert asyncio.run(find_bubblewrap()) is None
    assert notices.pop() and not mirror.proxied_hosts

    installation_directory = write_files(cache_directory / "tools/bubblewrap", {".leanscaffold-complete": ""})
    assert asyncio.run(find_bubblewrap()) == installation_directory / "bin/bwrap"
    shutil.copy(tmp_path / "bin/git", tmp_path / "bin/bwrap")
    assert asyncio.run(find_bubblewrap()) == tmp_path / "bin/bwrap" and not notices
