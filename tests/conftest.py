"""Put real Lean on PATH, and give the tests a cache directory apart from the user's."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from leanscaffold.config import Config
from tests.support import REPOSITORY, find_lean_program

SLOWEST_FILES = (
    "test_benchmark_scripts.py",
    "test_cases.py",
    "test_docs.py",
    "test_fresh_clone.py",
    "test_releases.py",
)


def pytest_addoption(parser):
    parser.addoption(
        "--require-tools", action="store_true", help="Fail, not skip, without a program that a test needs."
    )


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "needs(program): the test runs a program that neither pip nor leanscaffold installs"
    )


def pytest_xdist_auto_num_workers():
    """Return one more than the number of cores, since many tests wait for a timeout, a retry or the disk."""
    return os.process_cpu_count() + 1


def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that no worker is left with one of them at the end."""
    items.sort(key=lambda item: item.path.name not in SLOWEST_FILES)


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        if not shutil.which(marker.args[0]):
            (pytest.fail if item.config.getoption("--require-tools") else pytest.skip)(f"no {marker.args[0]} on PATH")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment_variables(tmp_path_factory):
    # This installs Lean if it is missing, as a user's first run does.
    lean_bin_directory = find_lean_program(REPOSITORY / "lean-workspace", "lake").parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "PATH", os.pathsep.join([str(Path(sys.executable).parent), str(lean_bin_directory), os.environ["PATH"]])
        )
        patch.setenv("XDG_CACHE_HOME", str(Config.from_environment().cache_directory / "tests"))
        patch.setenv("LEANSCAFFOLD_LEAN_RELEASES", str(tmp_path_factory.mktemp("no-releases")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("LEANSCAFFOLD_DEBUG", "1")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
        for name in ("PROVE2ME_API_KEY", "PROVE2ME_WORKSPACE", "PYTHONDONTWRITEBYTECODE"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def shared_cache_directory(isolated_environment_variables):
    return Path(os.environ["XDG_CACHE_HOME"], "leanscaffold")


@pytest.fixture
def link_compiled_probe(shared_cache_directory):
    """Return a function that links the compiled probe into the test's own cache, which saves compiling it again."""

    def link_probe():
        probe, link = shared_cache_directory / "probe", Config.from_environment().cache_directory / "probe"
        for directory in (probe, link.parent):
            directory.mkdir(parents=True, exist_ok=True)
        link.symlink_to(probe)

    return link_probe
