import pytest

from tests.gate.workspace import INITIAL_FILES, GitWorkspace


@pytest.fixture(scope="session")
def shared_workspace(tmp_path_factory):
    return GitWorkspace(tmp_path_factory.mktemp("gate")).record_baseline(INITIAL_FILES)


@pytest.fixture
def built_workspace(shared_workspace):
    """Yield the shared built workspace, and reset it after the test."""
    yield shared_workspace
    shared_workspace.reset_files()


@pytest.fixture
def copied_workspace(shared_workspace, tmp_path):
    """Return a copy of the workspace, for tests that need no build."""
    return shared_workspace.copy_to(tmp_path / "clone")
