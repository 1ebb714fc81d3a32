import pytest


@pytest.fixture
def root(tmp_path):
    """The path of a workspace that does not exist yet."""
    return tmp_path / "my théorèmes"
