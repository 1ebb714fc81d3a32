"""`--help` and shell completion."""

import re
import shlex
import subprocess

import pytest

from leanscaffold.cli.main import COMMANDS
from tests.support import REPOSITORY, create_prove2me_workspace, make_cli_command, run_cli

SUBCOMMANDS = ("hook install", "hook uninstall", "cache list", "cache prune")
GOAL_TEMPLATE = "-- Prove2me | x\n-- name    : {}\n-- role    : goal\n\ntheorem {} : True := sorry\n"


@pytest.mark.parametrize("name", [*COMMANDS, *SUBCOMMANDS, ""])
def test_help_has_an_example_and_fits_80_columns(name):
    text = run_cli(*name.split(), "--help", env={"COLUMNS": "80"}).stdout
    assert re.search(rf"^ +leanscaffold {name}", text, re.MULTILINE)
    assert [line for line in text.splitlines() if len(line) > 80 or re.search(r"\w\.\.\.$", line)] == []


def get_completions(line, directory):
    """Return the candidates at the end of `line`, as the bash completion script computes them."""
    tokens = line.split(" ")
    script = f"""
        leanscaffold() {{ {shlex.join(make_cli_command())} "$@"; }}
        eval "$(_LEANSCAFFOLD_COMPLETE=source_bash leanscaffold)"
        COMP_WORDS=({shlex.join(tokens)}) COMP_CWORD={len(tokens) - 1}
        _leanscaffold_completion {shlex.quote(make_cli_command()[0].rpartition("/")[0] + "/leanscaffold")}
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    process = subprocess.run(["bash", "-c", script], cwd=directory, capture_output=True, text=True, check=True)
    assert process.stderr == ""
    return process.stdout.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("solve -d lean-workspace Stairs.n", ["Stairs.never_square", "Stairs.nicomachus"]),
        ("why --dir lean-workspace Stairs.o", ["Stairs.odd_square"]),
        ("status -d lean-workspace --mission ", ["Stairs.nicomachus"]),
        ("status --status dep", ["depends-on-sorry"]),
        ("solve -d nowhere ", []),
    ],
)
def test_bash_completes_names_and_statuses(line, expected):
    assert get_completions(f"leanscaffold {line}", REPOSITORY) == expected


def test_completion_reads_names_from_code_and_skips_unreadable_files(tmp_path):
    files = {
        "Theorems/Thm_A_bare.lean": "namespace A\ntheorem helper : True := trivial\ntheorem bare : True := sorry\n",
        "Theorems/Thm_A_binary.lean": b"\xff",
        "Theorems/Thm_A_copied.lean": GOAL_TEMPLATE.format("A.original", "A.copied"),
        "Theorems/Thm_A_empty.lean": "",
    }
    assert get_completions("leanscaffold solve ", create_prove2me_workspace(tmp_path, files) / "Theorems") == [
        "A.bare",
        "A.copied",
    ]
