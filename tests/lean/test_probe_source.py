"""Compatibility of the probe's source with older toolchains."""

import subprocess

from leanscaffold.lean.native.compiler import read_module_bodies
from tests.support import write_files


def test_probe_elaborates_with_legacy_do_notation(tmp_path):
    write_files(tmp_path, {"Probe.lean": "import Lean\n" + "".join(read_module_bodies("Main", {}).values())})
    result = subprocess.run(
        ["lean", "-Dbackward.do.legacy=true", tmp_path / "Probe.lean"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout
