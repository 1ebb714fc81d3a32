"""The manual's commands and programs run, its reference is current, and its links resolve."""

import asyncio
import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import httpx
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from docs.generate_commands import REFERENCE_PATH, iter_commands, render_reference
from leanscaffold import Verifier, Workspace
from leanscaffold import __all__ as public_names
from tests.library.workspaces import make_index, make_solution, make_theorem
from tests.support import (
    REPOSITORY,
    commit_all,
    create_prove2me_workspace,
    make_cli_command,
    run_cli,
    run_git,
    write_files,
)

PAGE_PATTERNS = ("*.md", "docs/*.md", "lean-workspace/README.md", "tests/cases/README.md")
MANUAL_PAGES = {
    path.relative_to(REPOSITORY).as_posix(): path.read_text()
    for pattern in PAGE_PATTERNS
    for path in sorted(REPOSITORY.glob(pattern))
}
WALKTHROUGHS = MANUAL_PAGES["docs/walkthroughs.md"].split("\n## ")[1:]
# Each of these pages has a test of its own. That of performance.md is in test_benchmark_scripts.py.
SEPARATELY_TESTED_PAGES = (
    *("CONTRIBUTING.md", "docs/agents.md", "docs/performance.md", "docs/rewriting.md", "docs/walkthroughs.md"),
    "lean-workspace/README.md",
)
PUBLISHED_THEOREM = "Euler.Basel.sum_inverse_squares"
COMMANDS = dict(iter_commands())
# A value for each placeholder that the text has after a command.
PLACEHOLDER_VALUES = {
    "COMMAND": "status",
    "bundle FILE": "bundle Solutions/Sol_Stairs_nicomachus.lean",
    "extract FILE": "extract Solutions/Sol_Stairs_square_step.lean",
    "init SOURCE": "init page.txt",
    "schema DOCUMENT": "schema check",
    "solve NAME": "solve Stairs.odd_square",
    "why NAME": "why Stairs.nicomachus",
}


def find_code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_shell_blocks(text, directory, environment_variables, input_text=""):
    """Run the `sh` blocks of `text` as one script, and return its output. test_installation.py runs the installers."""
    blocks = find_code_blocks(text, "sh")
    script = "".join(block for block in blocks if not block.startswith(("python3 -m venv", "pipx ")))
    script = script.replace(".venv/bin/", "")  # The tests have their virtual environment's programs on PATH.
    script = re.sub(r"(?m)^(.*?) +# exits with (\d)$", r"code=0; \1 || code=$?; test $code = \2", script)
    command = ["bash", "-euxo", "pipefail", "-c", f"{script}exit"]  # `exit` keeps bash as the last command's parent
    process = subprocess.run(
        command, cwd=directory, env=os.environ | environment_variables, input=input_text, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def parse_command_lines(text):
    """Return the arguments of each line of `text` that starts with `leanscaffold`, with placeholders filled in."""
    for placeholder, value in PLACEHOLDER_VALUES.items():
        text = text.replace(f"leanscaffold {placeholder}", f"leanscaffold {value}")
    return {tuple(shlex.split(line, comments=True)) for line in re.findall(r"(?m)^ *leanscaffold (.*[^\\\n])$", text)}


def list_inline_commands():
    """Return the commands in running text, help examples and the generated README that no page's `sh` block runs."""
    manual = "\n".join(MANUAL_PAGES.values())
    generated_readme = (REPOSITORY / "templates/workspace/README.md.jinja").read_text()
    lines = [span for span in re.findall(r"`(leanscaffold [^`]+)`", manual) if "[OPTIONS]" not in span]
    lines += [command.help.partition("\b")[2] for command in COMMANDS.values()]
    commands = parse_command_lines("\n".join([*lines, generated_readme]))
    commands -= parse_command_lines("".join(find_code_blocks(manual, "sh")))
    # Without its required arguments, a command is only being named.
    names = {path for path, command in COMMANDS.items() if any(parameter.required for parameter in command.params)}
    return sorted(commands - names)


@contextlib.contextmanager
def start_command(arguments, directory, environment_variables):
    """Yield the process of a command that runs until it is interrupted, and then check that it exits with 130."""
    with subprocess.Popen(
        make_cli_command(*arguments),
        cwd=directory,
        env=os.environ | environment_variables,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate(timeout=60)
    assert process.returncode == 130


@pytest.fixture
def environment_variables(tmp_path):
    """Return the variables of a user with an empty home directory and a local library."""
    library_files = make_index([(PUBLISHED_THEOREM, "The sum of inverse squares", "Euler")])
    library_files |= make_theorem(PUBLISHED_THEOREM, status="Open") | make_solution(PUBLISHED_THEOREM, 1)
    write_files(tmp_path / "home/formalpedia/envs/0df444a", library_files)
    return {
        "HOME": str(tmp_path / "home"),
        "LEANSCAFFOLD_LIBRARY": str(tmp_path / "home/formalpedia"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }


@pytest.fixture(scope="module")
def built_example(tmp_path_factory):
    """Build the example once, and commit it with a baseline. Return its directory and its first text report."""
    root = tmp_path_factory.mktemp("manual") / "lean-workspace"
    shutil.copytree(REPOSITORY / "lean-workspace", root, ignore=shutil.ignore_patterns(".lake"))
    report_text = run_cli("status", "--dir", root, "--offline", env={"LC_ALL": "C.UTF-8"}).stdout
    for invalid_solution in root.glob("Solutions/*_2.lean"):
        invalid_solution.unlink()
    examples = shutil.copytree(REPOSITORY / "docs/examples", root.parent / "docs/examples")
    mission = (examples / "mission.md").read_text()
    missions = f"{mission.replace('Squares and parity', 'Odd squares')}\n{mission}"
    write_files(root, {"page.txt": (examples / "page.txt").read_text(), "missions.txt": missions})
    run_cli("check", "--update", "--dir", root, "--offline")
    run_git(root, "update-ref", "refs/remotes/origin/main", commit_all(root))
    return root, report_text


@pytest.fixture
def example_root(built_example):
    """Yield the directory of the built example, and restore its files after the test."""
    root, _ = built_example
    yield root
    run_git(root, "reset", "--hard", "origin/main")
    run_git(root, "clean", "-ffd")
    (root / ".git/hooks/pre-commit").unlink(missing_ok=True)


def test_readme_shows_actual_report(built_example):
    assert find_code_blocks(MANUAL_PAGES["README.md"], "text") == [built_example[1]]


@pytest.mark.parametrize(
    "page", [page for page in MANUAL_PAGES if "```sh\n" in MANUAL_PAGES[page] and page not in SEPARATELY_TESTED_PAGES]
)
def test_shell_examples_run(page, example_root, environment_variables, tmp_path):
    if "cache prune" in MANUAL_PAGES[page]:  # The other tests share the default cache.
        environment_variables["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    run_shell_blocks(MANUAL_PAGES[page], example_root, environment_variables)


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(arguments, marks=pytest.mark.needs("bwrap") if "--sandbox" in arguments else ())
        for arguments in list_inline_commands()
    ],
    ids=" ".join,
)
def test_inline_command_runs(arguments, example_root, environment_variables, tmp_path):
    if "work" in arguments:  # An existing workspace keeps its pins, so it needs no Mathlib.
        create_prove2me_workspace(example_root / "work", {})
    if arguments[0] == "cache":  # The other tests share the default cache.
        environment_variables["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    if arguments[0] == "serve":
        with start_command([*arguments, "--port", "0"], example_root, environment_variables) as process:
            url = process.stdout.readline().removeprefix("Listening on ").strip()
            assert httpx.get(f"{url}/health", trust_env=False, timeout=60).json() == {"status": "ok"}
    elif "--watch" in arguments:
        with start_command(arguments, example_root, environment_variables) as process:
            assert process.stdout.readline().startswith("Staircases and cubes")
    else:
        # `mcp` exits at the end of its input.
        run_cli(*arguments, cwd=example_root, env=environment_variables, input="")


@pytest.mark.parametrize("walkthrough", WALKTHROUGHS, ids=lambda walkthrough: walkthrough.split()[1])
def test_walkthrough_gives_described_statuses(walkthrough, environment_variables, tmp_path):
    shutil.copytree(REPOSITORY / "docs/examples", tmp_path / "examples")
    output = run_shell_blocks(walkthrough, tmp_path, environment_variables)
    for status in re.findall(r"`(accepted|refused|proved|unstated|open)`", walkthrough):
        assert status in output


@pytest.fixture
def candidate(example_root):
    """Write a proof of `square_step` to the files that agents.md names, and return it."""
    source = (example_root / "Solutions/Sol_Stairs_square_step.lean").read_text().replace("sorry", "grind")
    write_files(example_root, {"attempt1.lean": source, "attempt2.lean": source})
    return source


def test_verify_examples_run(example_root, environment_variables, candidate):
    section = MANUAL_PAGES["docs/agents.md"].partition("\n## HTTP")[0]
    assert '"saved_as": "Solutions/' in run_shell_blocks(
        section, example_root, environment_variables, input_text=candidate
    )


@pytest.mark.needs("bwrap")
@pytest.mark.usefixtures("candidate")
def test_http_examples_run(example_root):
    section = MANUAL_PAGES["docs/agents.md"].partition("\n## HTTP")[2]
    (arguments,) = parse_command_lines("".join(find_code_blocks(section, "sh")))
    (program,) = find_code_blocks(section, "python")
    environment_variables = {"LEANSCAFFOLD_SERVER_TOKEN": "token", "NO_PROXY": "127.0.0.1"}
    # 8000 may be in use.
    with start_command([*arguments, "--port", "0"], example_root, environment_variables) as process:
        url = process.stdout.readline().removeprefix("Listening on ").strip()
        assert url.startswith("http://127.0.0.1:") and "http://127.0.0.1:8000" in program
        command = [sys.executable, "-c", program.replace("http://127.0.0.1:8000", url)]
        assert (
            subprocess.check_output(command, cwd=example_root, env=os.environ | environment_variables, text=True)
            == "valid\n"
        )


def test_mcp_configuration_starts_the_listed_tools(example_root, environment_variables):
    section = MANUAL_PAGES["docs/agents.md"].partition("\n## MCP")[2].partition("\n## ")[0]
    (configuration,) = find_code_blocks(section.replace("/path/to/mission", str(example_root)), "json")
    server = json.loads(configuration)["mcpServers"]["leanscaffold"]

    async def call_server():
        parameters = StdioServerParameters(**server, env=os.environ | environment_variables)
        async with stdio_client(parameters, sys.__stderr__) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return await session.list_tools(), await session.call_tool("list_next_targets")

    tool_list, result = asyncio.run(call_server())
    assert [tool.name for tool in tool_list.tools] == re.findall(r"(?m)^\| `(\w+)` \|", section)
    assert "Stairs.square_step" in result.content[0].text


def test_rewriting_examples_run(environment_variables, tmp_path):
    page = MANUAL_PAGES["docs/rewriting.md"]
    solution, extracted_statement = find_code_blocks(page, "lean")
    files = {
        "Theorems/Thm_main.lean": "theorem main (n : Nat) (h : 0 < n) : 1 ≤ n * n := by sorry\n",
        "Solutions/Sol_main.lean": "\n" * 10 + solution,  # The example selects the sorry on line 12.
        "Development.lean": "theorem finished : 1 = 1 := rfl\n",
    }
    root = create_prove2me_workspace(tmp_path / "mission", files)
    create_prove2me_workspace(root / "work", {})  # An existing workspace keeps its pins, so `init` needs no Mathlib.
    assert extracted_statement in run_shell_blocks(page, root, environment_variables)
    assert "base_case n h" in (root / "upload.lean").read_text()
    assert (root / "work/Solutions/Sol_finished.lean").exists()


def test_python_examples_run(example_root):
    program = "".join(find_code_blocks(MANUAL_PAGES["docs/api.md"], "python"))
    lines = subprocess.check_output([sys.executable, "-c", program], cwd=example_root.parent, text=True).splitlines()
    assert "Stairs.square_step open" in lines[:5]
    assert lines[5:8] == ["accepted", "sorry ['n : Nat\\n⊢ n + n = 2 * n']", "accepted []"]
    assert "created Theorems/Thm_Doubling_le_double.lean" in lines


def test_api_page_lists_every_public_name():
    methods = [name for cls in (Workspace, Verifier) for name in vars(cls) if not name.startswith("_")]
    assert [name for name in [*public_names, *methods] if f"`{name}" not in MANUAL_PAGES["docs/api.md"]] == []


def test_contributing_lists_ci_commands_and_existing_files():
    text = MANUAL_PAGES["CONTRIBUTING.md"]
    commands = [*find_code_blocks(text, "sh")[0].splitlines(), *re.findall(r"`(npm [^`]+)`", text)]
    assert set(commands) <= set(map(str.strip, (REPOSITORY / ".ci/run").read_text().splitlines()))
    paths = re.findall(r"`((?:leanscaffold|tests)/[\w/.]+)`", text)
    assert [path for path in paths if not (REPOSITORY / path).exists()] == []


def test_contributing_test_command_passes():
    section = MANUAL_PAGES["CONTRIBUTING.md"].partition("\n## Conventions")[0]
    assert " passed" in run_shell_blocks(section, REPOSITORY, {"PYTEST_ADDOPTS": "-p no:cacheprovider"})


def test_contributing_regeneration_commands_change_nothing(tmp_path):
    directory = shutil.copytree(REPOSITORY / "docs", tmp_path / "docs")
    run_shell_blocks(MANUAL_PAGES["CONTRIBUTING.md"].partition("\n## Edit the manual")[2], tmp_path, {})
    for name in ("commands.md", "status.schema.json"):
        assert (directory / name).read_text() == (REPOSITORY / "docs" / name).read_text()


def test_command_reference_is_current():
    assert REFERENCE_PATH.read_text() == render_reference(), "run `python docs/generate_commands.py`"


def test_command_reference_lists_every_command_and_variable():
    reference = MANUAL_PAGES["docs/commands.md"]
    assert [path for path in COMMANDS if path and f"[`{path[0]}`](#" not in reference] == []
    code = "".join(path.read_text() for path in (REPOSITORY / "leanscaffold").rglob("*.py"))
    variables = set(re.findall(r'(?<!startswith\()"((?:LEANSCAFFOLD|PROVE2ME)_\w+)"', code))
    variables |= set(re.findall(r'environ(?:ment|ment_variables)?\.get\("(\w+)"', code))
    undocumented = {name for name in variables if f"`{name}`" not in reference}
    assert undocumented == {"LEANSCAFFOLD_ACCESS_LOG", "LEANSCAFFOLD_PAUSE_FIFO"}  # set for child processes


@pytest.mark.parametrize("page", MANUAL_PAGES)
def test_links_resolve(page):
    page_path = REPOSITORY / page
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", MANUAL_PAGES[page]):
        target = page_path.parent / path if path else page_path
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], path


def test_readme_links_every_page():
    assert [
        page for page in MANUAL_PAGES if page.startswith("docs/") and f"]({page})" not in MANUAL_PAGES["README.md"]
    ] == []
