"""`leanscaffold status` as users run it, on real Lean: its formats, its filters, a terminal, and `--watch`."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support import REPOSITORY, get_status, make_cli_command, run_cli, write_files

SOLUTION_FILE = "Solutions/Sol_Stairs_square_step.lean"


@pytest.fixture(scope="module")
def example_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("views") / "example"
    shutil.copytree(REPOSITORY / "lean-workspace", root, ignore=shutil.ignore_patterns(".lake"))
    get_status(root)
    return root


def run_status(root, *arguments, **options):
    return run_cli("status", "--dir", root, "--offline", *arguments, **options).stdout


def run_on_terminal(root, directory, **environment_variables):
    """Run `status` on a pseudo-terminal, and return its combined output."""
    controller_fd, terminal_fd = pty.openpty()
    process_environment = {**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **environment_variables}
    arguments = make_cli_command("status", "--dir", root, "--offline")
    with subprocess.Popen(arguments, cwd=directory, env=process_environment, stdout=terminal_fd, stderr=terminal_fd):
        os.close(terminal_fd)
        data = b""
        with suppress(OSError):  # Linux reports a closed terminal as EIO
            while chunk := os.read(controller_fd, 65536):
                data += chunk
    os.close(controller_fd)
    return data.decode()


@pytest.mark.parametrize("file", [SOLUTION_FILE, "lakefile.toml"])
def test_report_never_overwrites_source_file(example_root, file):
    original_content = (example_root / file).read_bytes()
    assert (
        "cannot be written here"
        in run_cli("status", "-d", example_root, "--output", example_root / file, exit_code=2).stderr
    )
    assert (example_root / file).read_bytes() == original_content


def test_text_format_lists_targets_and_totals(example_root):
    text = run_status(example_root)
    assert text.startswith("Staircases and cubes: 2 of 5 proved")
    rows = re.findall(r"^  \S (\w+) +Stairs\.(\w+)", text, re.MULTILINE)
    assert rows[:2] == [("sketch", "nicomachus"), ("open", "square_step")]
    assert "Prove these next\n  Stairs.square_step  unblocks 1\n" in text
    assert "\x1b" not in text and max(map(len, text.splitlines())) <= 80


def test_terminal_locations_are_relative_to_the_current_directory(example_root):
    text = run_on_terminal(example_root, example_root / "Theorems")
    locations = re.findall(r"([\w./]+\.lean):(\d+)", re.sub(r"\x1b\[\d+m", "", text))
    assert "\x1b[32m✓ proved" in text and len(locations) >= 12
    for file, line in locations:
        assert (example_root / "Theorems" / file).read_text().splitlines()[int(line) - 1]


def test_no_color_and_ascii_locale(example_root):
    text = run_on_terminal(example_root, example_root, NO_COLOR="1", LC_ALL="C")
    assert "+ proved" in text and not re.search(r"\x1b\[3\dm|[✓━]", text)


def test_report_is_written_with_utf8_mode_disabled(example_root):
    environment_variables = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert (
        "Stairs.nicomachus"
        in run_cli("status", "--dir", example_root, "--format", "html", "--offline", env=environment_variables).stdout
    )


def test_status_path_and_mission_filters(example_root):
    assert [target["name"] for target in get_status(example_root, "--status", "Open,sketch")["targets"]] == [
        "Stairs.nicomachus",
        "Stairs.square_step",
    ]
    filtered_report = get_status(example_root, "--path", "../Definitions", cwd=example_root / "Theorems")
    assert {declaration["file"] for declaration in filtered_report["declarations"]} == {
        "Definitions/Def_Stairs_Sums.lean"
    }
    assert get_status(example_root, "--mission", "staircases") == get_status(example_root)


def test_partial_report_is_labelled(example_root):
    assert ">proved (one part)<" in run_status(example_root, "Definitions", "--format", "badge")
    assert "only the part for Definitions." in run_status(example_root, "Definitions")
    assert "3 of 7 solutions accepted (42%)" in run_status(example_root, "--path", "Solutions")
    assert "only the part" not in run_status(example_root)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--status", "done"), "unknown status 'done'"),
        (("--path", "Nowhere"), "no such file or directory"),
        (("--mission", "primes"), "'Staircases and cubes'"),
        (("--shard", "1/2", "--format", "html"), "takes no --merge, --watch, format or filter"),
    ],
)
def test_invalid_options_are_rejected(example_root, arguments, message):
    assert message in run_cli("status", "--dir", example_root, "--offline", *arguments, exit_code=2).stderr


@pytest.mark.parametrize(
    ("format", "suffix", "expected_text"),
    [
        ("json", "json", '"state": "disproved"'),
        ("mermaid", "mmd", "flowchart"),
        ("dot", "dot", "digraph"),
        ("markdown", "md", "| ¬ disproved |"),
        ("badge", "svg", "2/5 (40%)"),
    ],
)
def test_output_suffix_selects_the_format(example_root, tmp_path, format, suffix, expected_text):
    assert run_status(example_root, "--output", tmp_path / f"report.{suffix}") == ""
    written = (tmp_path / f"report.{suffix}").read_text(encoding="utf-8")
    assert expected_text in written and written == run_status(example_root, "--format", format)


def test_source_url_defaults_to_github_or_a_relative_path(example_root):
    def get_source_url(*arguments, **environment_variables):
        html_report = example_root.parent / "site" / "index.html"
        run_status(example_root, "--output", html_report, *arguments, env={"GITHUB_SHA": "", **environment_variables})
        return json.loads(re.search('"sourceUrl":(".*?")', html_report.read_text(encoding="utf-8"))[1])

    assert get_source_url("--source-url", "") == ""
    assert get_source_url() == "../example/"
    assert get_source_url("--source-url", "https://example.invalid/tree") == "https://example.invalid/tree/"
    github = {
        "SERVER_URL": "https://example.invalid",
        "REPOSITORY": "a/b",
        "SHA": "c",
        "WORKSPACE": example_root.parent,
    }
    environment_variables = {f"GITHUB_{name}": str(value) for name, value in github.items()}
    assert get_source_url(**environment_variables) == "https://example.invalid/a/b/blob/c/example/"


def test_unchanged_run_imports_no_slow_library(example_root):
    import_log = run_cli("status", "--dir", example_root, "--offline", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    slow_imports = "rich|jinja2|lark|git|httpx|markdown_it|watchfiles|rattler|fast_sugiyama"
    assert "leanscaffold.render.report.text" in import_log
    assert re.findall(rf"\| +({slow_imports})$", import_log, re.MULTILINE) == []


def test_skipped_replay_is_reported(example_root):
    assert "Kernel replay was skipped" in run_status(example_root, "--no-replay")


def test_watch_reports_changes_until_interrupted(example_root, tmp_path):
    root = shutil.copytree(example_root, tmp_path / "watched")
    solution_text, html_report = (root / SOLUTION_FILE).read_text(encoding="utf-8"), tmp_path / "report.html"
    arguments = make_cli_command("status", "--dir", root, "--offline", "--watch", "--output", html_report)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8") as watcher:

        def write_and_wait(files):
            """Write `files`, and return the watcher's output up to its next idle message."""
            write_files(root, files)
            lines = []
            while not (line := watcher.stdout.readline()).startswith("Watching"):
                assert line, "".join(lines)
                lines.append(line)
            return "".join(lines)

        try:
            write_and_wait({})
            assert "2 of 5 targets proved" in html_report.read_text(encoding="utf-8")
            assert "sorry → compile-error" in write_and_wait(
                {SOLUTION_FILE: solution_text.replace("  sorry", "  no_such_tactic")}
            )
            assert "error: leanscaffold.toml" in write_and_wait({"leanscaffold.toml": "not toml"})
            assert "No status changed." in write_and_wait({"leanscaffold.toml": ""})
            output = write_and_wait({SOLUTION_FILE: solution_text.replace("  sorry", "  grind")})
            assert "Stairs.square_step: open → proved" in output and "Stairs.nicomachus: sketch → proved" in output
            assert "4 of 5 targets proved" in html_report.read_text(encoding="utf-8")
            watcher.send_signal(signal.SIGINT)
            assert "Traceback" not in watcher.stdout.read()
            assert watcher.wait() == 130
        finally:
            watcher.kill()
