import shutil

import pytest

from tests.support import REPOSITORY


@pytest.fixture(scope="module")
def example_root(tmp_path_factory):
    destination = tmp_path_factory.mktemp("server") / "example"
    return shutil.copytree(REPOSITORY / "lean-workspace", destination, ignore=shutil.ignore_patterns(".lake"))
