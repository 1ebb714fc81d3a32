import pytest

from tests.lean.packages.fake_mathlib import create_fake_mathlib
from tests.library.loopback import Server


@pytest.fixture(scope="session")
def fake_mathlib(tmp_path_factory):
    return create_fake_mathlib(tmp_path_factory.mktemp("fake-mathlib"))


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    """Return the path of an empty user cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache é"))
    return tmp_path / "cache é" / "leanscaffold"


@pytest.fixture
def http_server():
    with Server() as server:
        yield server
