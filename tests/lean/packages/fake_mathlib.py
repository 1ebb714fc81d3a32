"""A small git repository with Mathlib's structure: a dependency, a cache tool, and commits after the pin."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.support import TOOLCHAIN, create_lake_project, run_git, write_files

# Like the real tool, it runs in the project that requires Mathlib, and exits with 0 after a miss.
CACHE_TOOL_SOURCE = """\
def main (arguments : List String) : IO Unit := do
  let some script ← IO.getEnv "MATHLIB_CACHE_SCRIPT" | IO.eprintln "Warning: some files were not found in the cache."
  discard <| IO.Process.run { cmd := "sh", args := #["-c", script, "cache"] ++ arguments.toArray }
"""
MATHLIB_LAKEFILE = """\
name = "mathlib"
defaultTargets = ["Mathlib"]
[[require]]
name = "batteries"
git = {url}
rev = "main"
[[lean_lib]]
name = "Mathlib"
[[lean_lib]]
name = "Archive"
[[lean_exe]]
name = "cache"
root = "Cache"
"""
DEMO_SOURCE = "import Mathlib\ntheorem is_pinned : answer = 42 := rfl\n"


def commit_files(directory, files):
    write_files(directory, files)
    if not (directory / ".git").exists():
        run_git(directory, "init", "--quiet", "--initial-branch=main")
    run_git(directory, "add", "--all")
    run_git(directory, "commit", "--quiet", "--message", "Change")
    return run_git(directory, "rev-parse", "HEAD")


def render_manifest(*packages):
    manifest_packages = [
        {"type": "git", "name": name, "url": str(url), "rev": revision, "inputRev": revision, "inherited": inherited}
        | {"configFile": "lakefile.toml"}
        for name, url, revision, inherited in packages
    ]
    return json.dumps({"version": "1.1.0", "packagesDir": ".lake/packages", "packages": manifest_packages})


@dataclass
class FakeMathlib:
    url: Path
    pinned_commit: str  # the commit at which the Lean constant `answer` is 42
    head_commit: str  # a later commit, at which it is 43
    batteries_url: Path
    batteries_commit: str

    def render_lakefile(self, revision=None):
        requirement = f'name = "mathlib"\ngit = {json.dumps(str(self.url))}\nrev = "{revision or self.pinned_commit}"\n'
        return f'name = "demo"\n[[require]]\n{requirement}[[lean_lib]]\nname = "Demo"\n'

    def create_workspace(self, root, revision=None):
        packages = render_manifest(
            ("mathlib", self.url, revision or self.pinned_commit, False),
            ("batteries", self.batteries_url, self.batteries_commit, True),
        )
        return create_lake_project(
            root,
            {"lakefile.toml": self.render_lakefile(revision), "lake-manifest.json": packages, "Demo.lean": DEMO_SOURCE},
        )


def create_fake_mathlib(directory):
    common_files = {"lean-toolchain": TOOLCHAIN + "\n", ".gitignore": ".lake\n"}
    batteries_url, url = directory / "batteries", directory / "mathlib"
    lakefile = 'name = "batteries"\n[[lean_lib]]\nname = "Batteries"\n'
    batteries_commit = commit_files(
        batteries_url, {**common_files, "lakefile.toml": lakefile, "Batteries.lean": "def base := 40\n"}
    )
    commit_files(batteries_url, {"Batteries.lean": "def base := 0\n"})
    pin = commit_files(
        url,
        {
            **common_files,
            "lakefile.toml": MATHLIB_LAKEFILE.format(url=json.dumps(str(batteries_url))),
            "lake-manifest.json": render_manifest(("batteries", batteries_url, batteries_commit, False)),
            "Cache.lean": CACHE_TOOL_SOURCE,
            "Archive/First.lean": "import Mathlib\ndef first := answer\n",
            "Archive/Second.lean": "import Mathlib\ndef second := answer\n",
            "Archive/Third.lean": "import Mathlib\ndef third := answer\n",
            "scripts/unlisted.lean": "",
            "README.md": "",
            "Mathlib.lean": "import Mathlib.Basic\n",
            "Mathlib/Basic.lean": "import Batteries\ndef answer := base + 2\n",
        },
    )
    head_commit = commit_files(url, {"Mathlib/Basic.lean": "import Batteries\ndef answer := base + 3\n"})
    return FakeMathlib(url, pin, head_commit, batteries_url, batteries_commit)
