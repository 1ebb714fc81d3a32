"""Run independent checkers on modules that Lean's kernel has accepted.

A checker is another implementation of that kernel, such as lean4lean. An export is a module's constants as NDJSON.
"""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from leanscaffold.errors import InputError
from leanscaffold.layout import POLICY_FILE
from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.runner.artifacts import IMPORTED_SUFFIXES, get_artifact_prefix
from leanscaffold.lean.runner.limits import describe_timeout
from leanscaffold.lean.runner.process import describe_exit
from leanscaffold.lean.session import Session
from leanscaffold.model.policy import Policy

# The checkers in a toolchain's `bin`, each with the options before the path of an export.
_BUNDLED_CHECKERS = {"lean4lean": ("--import",), "nanoda_bin": (), "con-leche": (), "con-ron": ()}
_EXPORTER = "leanexport"


@dataclass(frozen=True)
class Checker:
    command: tuple[str, ...]
    reads_export: bool = False  # if not, it takes a module's name and finds the module through LEAN_PATH

    @property
    def name(self) -> str:
        return Path(self.command[0]).stem


def find_independent_checkers(session: Session, policy: Policy) -> list[Checker]:
    """Return the checkers that the toolchain bundles, and those that `policy` names."""
    root, lean_prefix, checkers = session.root, session.toolchain.prefix, []
    if shutil.which(lean_prefix / "bin" / _EXPORTER):
        for name, options in _BUNDLED_CHECKERS.items():
            if program := shutil.which(lean_prefix / "bin" / name):
                checkers.append(Checker((str(program), *options), reads_export=True))
    for name, *arguments in map(shlex.split, policy.checkers):
        search_path = os.pathsep.join(filter(None, [str(lean_prefix / "bin"), session.config.environment.get("PATH")]))
        program = shutil.which(str(root / Path(name).expanduser()) if os.path.dirname(name) else name, path=search_path)  # noqa: PTH120
        if program is None:
            raise InputError(f"the checker `{name}` was not found, or is not executable", file=POLICY_FILE)
        checkers.append(Checker((os.path.realpath(program), *arguments)))
    return checkers


def run_checkers(
    build_context: BuildContext,
    checkers: Sequence[Checker],
    module: str,
    oleans: Mapping[str, str],
    axioms: Iterable[str],
) -> str | None:
    """Return why a checker did not accept `module`, or None if all did.

    `oleans` has the compiled file of `module`, and of each module that it imports from its own package.
    """
    with build_context.session.make_temp_directory() as directory:
        for name, olean in oleans.items():
            prefix = Path(get_artifact_prefix(directory / "modules", name))
            prefix.parent.mkdir(parents=True, exist_ok=True)
            for suffix in IMPORTED_SUFFIXES:
                if Path(artifact_file := olean.removesuffix(".olean") + suffix).exists():
                    shutil.copyfile(artifact_file, f"{prefix}{suffix}")
        export_file = directory / "export.ndjson"
        if any(checker.reads_export for checker in checkers):
            exporter = (str(build_context.session.toolchain.prefix / "bin" / _EXPORTER), module)
            if error := _run_program(build_context, exporter, directory, export_file):
                return f"{_EXPORTER} {error}"
        for checker in checkers:
            argument = module if not checker.reads_export else _prepare_checker_argument(checker, export_file, axioms)
            if error := _run_program(build_context, (*checker.command, argument), directory, directory / "output"):
                return f"the independent checker {checker.name} {error}"
    return None


def _prepare_checker_argument(checker: Checker, export_file: Path, axioms: Iterable[str]) -> str:
    """Return the path of `export_file`, or for nanoda that of a configuration which names it."""
    if "nanoda" not in checker.name:
        return str(export_file)
    configuration = {
        "use_stdin": False,
        "export_file_path": str(export_file),
        "permitted_axioms": sorted({*axioms, "sorryAx"}),  # the report judges axioms itself
        "unpermitted_axiom_hard_error": False,
        "nat_extension": True,
        "string_extension": True,
    }
    export_file.with_suffix(".json").write_bytes(msgspec.json.encode(configuration))
    return str(export_file.with_suffix(".json"))


def _run_program(build_context: BuildContext, command: Sequence[str], directory: Path, stdout_file: Path) -> str | None:
    """Run `command` with its standard output in `stdout_file`, and return how it failed."""
    sandbox_command = (
        build_context.sandbox.make_read_only_command_prefix([directory, Path(command[0])])
        if build_context.sandbox
        else ()
    )
    workspace_library_directory = str(build_context.graph.root_package.library_directory)
    search_path = [
        str(directory / "modules"),
        *(d for d in build_context.configuration.search_path if d != workspace_library_directory),
    ]
    # The last entry of `search_path` is Lean's own library directory, which LEAN_PATH omits.
    environment_variables = build_context.environment_variables | {"LEAN_PATH": os.pathsep.join(search_path[:-1])}
    timeout, processes = build_context.session.config.timeout, build_context.session.processes
    with (
        stdout_file.open("wb") as stream,
        processes.start_process(
            [*sandbox_command, *command], build_context.root, environment_variables, stdout=stream
        ) as process,
    ):
        try:
            stderr = process.communicate(timeout=timeout)[1]
        except subprocess.TimeoutExpired:
            return f"did not finish: {describe_timeout(timeout)}"
    details = stderr.decode(errors="replace").strip()[:500]
    return f"{describe_exit(process.returncode)}: {details}".removesuffix(": ") if process.returncode else None
