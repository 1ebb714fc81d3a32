import shutil

import pytest

from tests.lean.toolchain.mirror import Mirror
from tests.support import REPOSITORY, find_lean_program


@pytest.fixture(scope="session")
def lean_installation():
    return find_lean_program(REPOSITORY / "lean-workspace", "lean").parent.parent


@pytest.fixture
def mirror():
    with Mirror() as server:
        yield server


@pytest.fixture
def machine_without_lean(lean_installation, mirror, tmp_path, monkeypatch):
    """Provide an empty home directory, a PATH with only git, and `mirror` as the proxy for every HTTPS request."""
    for name in ("bin", "home"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LEANSCAFFOLD_LEAN_RELEASES", mirror.url)
    for name in ("XDG_CACHE_HOME", "ELAN_HOME", "NO_PROXY", "no_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.setenv(name, mirror.url)
    return tmp_path


@pytest.fixture
def cache_directory(machine_without_lean):
    return machine_without_lean / "home/.cache/leanscaffold"
