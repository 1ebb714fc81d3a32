import contextlib

import pytest

from tests.library.loopback import Server


@pytest.fixture(autouse=True)
def isolated_home(tmp_path, monkeypatch):
    """Use an empty home, cache and library, so that no test reads a real key or contacts a real host."""
    (tmp_path / "empty").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("LEANSCAFFOLD_LIBRARY", str(tmp_path / "empty"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start_server():
    with contextlib.ExitStack() as stack:
        yield lambda *handler: stack.enter_context(Server(*handler))
