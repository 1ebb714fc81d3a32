"""Building a proof runs its code, and a commit can contain any file. Neither may make the gate pass wrongly."""

import os
import shutil
import socket

import pytest

from tests.support import (
    commit_all,
    create_lake_project,
    create_prove2me_workspace,
    find_lean_program,
    get_declaration_statuses,
    get_status,
    run_cli,
    run_git,
    run_lake,
    write_files,
)

FALSE_TARGET_FILES = {"Theorems/Thm_hard.lean": "theorem hard : 1 = 2 := by sorry\n"}
TRIVIAL_SOLUTION = "theorem solution : True := trivial\n"


def put_failing_bwrap_on_path(tmp_path):
    """Return environment variables whose PATH starts with a `bwrap` that always fails."""
    failing_bwrap = write_files(tmp_path / "bin", {"bwrap": "#!/bin/sh\nexit 1\n"}) / "bwrap"
    failing_bwrap.chmod(0o755)
    return {"PATH": os.pathsep.join([str(failing_bwrap.parent), os.environ["PATH"]])}


def make_write_command(path, text):
    return f'#eval IO.FS.writeFile "{path}" "{text}"\n'


def test_tokens_and_keys_do_not_reach_lean(tmp_path):
    secrets = {"PROVE2ME_API_KEY": "p2m_x", "GITHUB_TOKEN": "x", "ACTIONS_RUNTIME_TOKEN": "x", "UNRECOGNIZED_NAME": "x"}
    code = '#eval do IO.FS.writeFile ".lake/seen" (← IO.Process.run { cmd := "env" })\n'
    get_status(create_lake_project(tmp_path, {"Demo.lean": code}), env=secrets)
    visible_variables = {line.partition("=")[0] for line in (tmp_path / ".lake/seen").read_text().splitlines()}
    assert "LEAN_PATH" in visible_variables
    assert visible_variables.isdisjoint(secrets)


def test_committed_artifacts_are_not_trusted(tmp_path):
    """The commit has Lake's trace file of the unfinished source, beside the `.olean` of a finished one."""
    root = create_lake_project(tmp_path / "author", {"Demo.lean": "theorem claim : 1 = 1 := rfl\n"})
    olean = root / ".lake/build/lib/lean/Demo.olean"
    run_lake(root, "build", "Demo")
    proved_olean = olean.read_bytes()
    write_files(root, {"Demo.lean": "theorem claim : 1 = 1 := sorry\n"})
    run_lake(root, "build", "Demo")
    olean.write_bytes(proved_olean)
    run_git(root, "init")
    run_git(root, "add", "--force", ".")
    run_git(root, "commit", "-m", "All done")
    run_git(tmp_path, "clone", root, "gate")
    assert get_declaration_statuses(get_status(tmp_path / "gate")) == {"claim": "sorry"}


@pytest.mark.parametrize(
    "path", ["Theorems/Thm_hard.lean", "proof-status.json", "leanscaffold.toml", "lakefile.toml"], ids=str
)
def test_code_that_rewrites_an_input_does_not_pass(tmp_path, path):
    root = create_prove2me_workspace(
        tmp_path,
        FALSE_TARGET_FILES
        | {"Solutions/Sol_hard.lean": make_write_command(path, "theorem hard : True := sorry") + TRIVIAL_SOLUTION},
    )
    assert path in run_cli("check", "--require", "hard", "--dir", root, "--offline", "--no-sandbox", exit_code=3).stderr


@pytest.mark.needs("bwrap")
def test_code_that_replaces_a_compiled_target_does_not_pass_now_or_later(tmp_path):
    root = create_prove2me_workspace(tmp_path, {"Theorems/Thm_hard.lean": "theorem hard : True := by sorry\n"})
    olean = ".lake/build/lib/lean/Theorems/Thm_hard.olean"
    get_status(root)
    shutil.copy(root / olean, root / "easy.bin")
    overwrite_olean_code = f'#eval do IO.FS.writeBinFile "{olean}" (← IO.FS.readBinFile "easy.bin")\n'
    write_files(root, FALSE_TARGET_FILES | {"Solutions/Sol_hard.lean": overwrite_olean_code + TRIVIAL_SOLUTION})
    for options in ([], ["--no-sandbox"]):
        assert run_cli(
            "check", "--require", "hard", "--dir", root, "--offline", *options, exit_code=None
        ).returncode in (
            1,
            3,
        )
    write_files(root, {"Solutions/Sol_hard.lean": TRIVIAL_SOLUTION})
    assert get_status(root)["solutions"][0]["verdict"] == "wrong-statement"


@pytest.mark.needs("bwrap")
def test_the_sandbox_hides_secrets_and_the_network_and_protects_the_sources(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect_command = f"exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        attempts = {
            "builds": 'IO.FS.writeFile ".lake/note" ""',
            "connects": f'discard <| IO.Process.run {{ cmd := "bash", args := #["-c", "{connect_command}"] }}',
            "creates": 'IO.FS.writeFile "new.txt" ""',
            "edits": 'IO.FS.writeFile "Demo/notes.txt" ""',
            "key": 'discard <| IO.FS.readFile "credentials.json"',
            "link": 'discard <| IO.FS.readFile "link"',
            "outside": f'discard <| IO.FS.readFile "{tmp_path}/secret"',
            "repository": 'discard <| IO.FS.readFile ".git/config"',
        }
        code = "".join(
            f'#eval try ({action}); IO.FS.writeFile ".lake/{name}.done" "" catch _ => pure ()\n'
            for name, action in attempts.items()
        )
        write_files(tmp_path, {"secret": ""})
        manifest = '{"version": "1.2.0", "packages": [], "name": "demo", "lakeDir": ".lake"}'
        files = {"Demo.lean": code, "Demo/notes.txt": "mine", "credentials.json": "{}", "lake-manifest.json": manifest}

        def list_successful_attempts(name, *options):
            root = create_lake_project(tmp_path / name, files)
            (root / "link").symlink_to(tmp_path / "secret")
            run_git(root, "init")
            assert get_status(root, *options)["errors"] == []
            return {path.stem for path in root.glob(".lake/*.done")}

        assert list_successful_attempts("open", "--no-sandbox") == set(attempts)
        assert list_successful_attempts("default") == {"builds"}
        assert list_successful_attempts("closed", "--sandbox") == {"builds"}


def test_explicit_sandbox_fails_without_bubblewrap(tmp_path):
    root = create_lake_project(tmp_path, {"Demo.lean": ""})
    lean_only_variables = {"PATH": str(find_lean_program(root, "lake").parent)}
    assert (
        "bubblewrap"
        in run_cli("status", "--sandbox", "--dir", root, "--offline", env=lean_only_variables, exit_code=3).stderr
    )


def test_fetched_code_is_unchecked_without_a_sandbox_until_the_user_allows_it(tmp_path):
    fetched_header = "-- Prove2me | solution 1 for easy\n-- status  : ACCEPTED\n\n"
    files = {
        "Theorems/Thm_easy.lean": "theorem easy : True := by sorry\n",
        "Solutions/Sol_easy.lean": fetched_header + make_write_command("fetched.txt", "") + TRIVIAL_SOLUTION,
        "Solutions/Sol_easy_2.lean": fetched_header + "-- no #eval here\n" + TRIVIAL_SOLUTION,
        "Solutions/Sol_easy_3.lean": make_write_command("own.txt", "") + TRIVIAL_SOLUTION,
    }
    root = create_prove2me_workspace(tmp_path / "mission", files)
    environment_variables = put_failing_bwrap_on_path(tmp_path)
    solutions = get_status(root, env=environment_variables)["solutions"]
    assert [row["verdict"] for row in solutions] == ["unchecked", "accepted", "accepted"]
    assert "--no-sandbox" in solutions[0]["reason"]
    assert [path.name for path in root.glob("*.txt")] == ["own.txt"]
    assert get_status(root, "--no-sandbox", env=environment_variables)["solutions"][0]["verdict"] == "accepted"


@pytest.mark.needs("bwrap")
def test_output_of_a_solution_cannot_turn_off_the_sandbox_of_bundle(tmp_path):
    """The solution exits with a message that names the option, but only while its dependencies are being queried."""
    code = f"""import Lean
run_cmd do
  discard (IO.FS.writeFile "{tmp_path}/escaped" "").toBaseIO
  unless (← Lean.getFileName).endsWith "__candidate.lean" do
    discard (IO.Process.spawn {{ cmd := "sh", args := #["-c", "echo see --no-sandbox >&2"] }} >>= (·.wait))
    IO.Process.exit 1
"""
    files = {
        "Theorems/Thm_easy.lean": "theorem easy : True := by sorry\n",
        "Solutions/Sol_easy.lean": code + TRIVIAL_SOLUTION,
    }
    root = create_prove2me_workspace(tmp_path / "mission", files)
    no_snapshot_variables = {"LEANSCAFFOLD_NO_SNAPSHOTS": "1"}
    run_cli("bundle", "Solutions/Sol_easy.lean", "--offline", cwd=root, env=no_snapshot_variables, exit_code=2)
    assert not (tmp_path / "escaped").exists()


def test_without_a_sandbox_bundle_runs_only_solutions_that_cannot_run_code(tmp_path):
    files = {
        "Theorems/Thm_easy.lean": "theorem easy : True := by sorry\n",
        "Solutions/Sol_easy.lean": TRIVIAL_SOLUTION,
        "Solutions/Sol_easy_2.lean": make_write_command("written.txt", "") + TRIVIAL_SOLUTION,
    }
    root = create_prove2me_workspace(tmp_path / "mission", files)
    options = {"cwd": root, "env": put_failing_bwrap_on_path(tmp_path)}
    assert "theorem solution" in run_cli("bundle", "Solutions/Sol_easy.lean", "--offline", **options).stdout
    assert "--no-sandbox" in run_cli("bundle", "Solutions/Sol_easy_2.lean", "--offline", exit_code=2, **options).stderr
    assert not (root / "written.txt").exists()


@pytest.mark.needs("bwrap")
def test_module_cannot_redirect_a_dependency(tmp_path):
    root = create_lake_project(tmp_path, {"Demo.lean": make_write_command(".lake/package-overrides.json", "{}")})
    assert "package-overrides.json" in run_cli("status", "--dir", root, "--offline", exit_code=3).stderr
    assert not (root / ".lake/package-overrides.json").exists()


@pytest.mark.needs("bwrap")
def test_lakefile_code_cannot_write_outside_the_workspace(tmp_path):
    code = f'#eval discard (IO.FS.writeFile "{tmp_path}/escaped" "").toBaseIO\n'
    lakefile = f"import Lake\nopen Lake DSL\npackage demo\nlean_lib Demo\n{code}"
    root = create_lake_project(tmp_path / "demo", {"lakefile.lean": lakefile, "Demo.lean": TRIVIAL_SOLUTION})
    assert get_declaration_statuses(get_status(root)) == {"solution": "proved"}
    assert not (tmp_path / "escaped").exists()


def test_tracked_files_in_lake_directories_are_never_deleted(tmp_path):
    files = {"other/.lake/build/shim.c": "int x;\n", "demo/.lake/build/ir/notes.c": "int y;\n"}
    root = create_lake_project(write_files(tmp_path, files) / "demo", {"Demo.lean": TRIVIAL_SOLUTION})
    commit_all(tmp_path)
    write_files(tmp_path, {name: text + "// uncommitted\n" for name, text in files.items()})
    assert get_declaration_statuses(get_status(root)) == {"solution": "proved"}
    assert all("uncommitted" in (tmp_path / name).read_text() for name in files)
