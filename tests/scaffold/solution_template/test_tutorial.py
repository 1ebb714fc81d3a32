"""`lean-workspace/` equals the output of `init`, and its README and the manual describe it correctly."""

import json
import re
import shlex
import shutil

from tests.support import REPOSITORY, TOOLCHAIN, get_status, run_cli

TUTORIAL_DIRECTORY = REPOSITORY / "lean-workspace"


def test_init_writes_the_same_files(tmp_path):
    sources = TUTORIAL_DIRECTORY / "Definitions", TUTORIAL_DIRECTORY / "Theorems"
    run_cli("init", *sources, "--dir", tmp_path, "--offline", "--no-mathlib", "--toolchain", TOOLCHAIN)
    files = [path.relative_to(TUTORIAL_DIRECTORY) for directory in sources for path in directory.iterdir()]
    for file in [*files, ".gitignore", "lakefile.toml", "lake-manifest.json", "lean-toolchain"]:
        assert (tmp_path / file).read_bytes() == (TUTORIAL_DIRECTORY / file).read_bytes(), file


def test_readme_commands(tmp_path):
    root = shutil.copytree(TUTORIAL_DIRECTORY, tmp_path / "tutorial", ignore=shutil.ignore_patterns(".lake"))
    readme = (root / "README.md").read_text()
    status_block, why_block, solve_block, baseline_block = re.findall(r"```sh\n(.*?)```", readme, re.DOTALL)

    def run_commands(block):
        for program, *arguments in map(shlex.split, block.splitlines()):
            if program == "rm":
                for file in arguments:
                    (root / file).unlink()
            else:
                yield run_cli(*arguments, "--offline", cwd=root).stdout

    assert "2 of 5" in "".join(run_commands(status_block))
    report = get_status(root)
    states = {target["name"]: target["state"] for target in report["targets"]}
    verdicts = {
        (solution["file"].removeprefix("Solutions/Sol_Stairs_"), solution["verdict"], states[solution["target"]])
        for solution in report["solutions"]
    }
    assert verdicts == set(re.findall(r"(?m)^\| `(\S+)` \| `(\S+)` \| `(\S+)` \|", readme))
    assert "⊢ (triangle n + (n + 1)) ^ 2 =" in "".join(run_commands(why_block))

    step_solution_path = root / "Solutions/Sol_Stairs_square_step.lean"
    unfinished_content = step_solution_path.read_bytes()
    step_solution_path.write_bytes(unfinished_content.replace(b"sorry", b"grind"))
    assert "Sol_Stairs_odd_square_3.lean" in "".join(run_commands(solve_block))
    list(run_commands(baseline_block))
    assert sorted(target["state"] for target in get_status(root)["targets"]) == ["disproved", *["proved"] * 4]
    step_solution_path.write_bytes(unfinished_content)
    assert "Stairs.nicomachus" in run_cli("check", "--offline", cwd=root, exit_code=1).stdout


def test_documented_templates_match_output(tmp_path):
    root = shutil.copytree(TUTORIAL_DIRECTORY, tmp_path / "tutorial", ignore=shutil.ignore_patterns(".lake"))
    manual = (REPOSITORY / "docs/solve.md").read_text()
    examples = re.findall(r"```sh\nleanscaffold (.*)\n```\n\n```lean\n([^`]*)```", manual)
    assert len(examples) == 3
    for arguments, code in examples:
        assert json.loads(run_cli(*arguments.split(), "--format", "json", cwd=root).stdout)["code"] == code
