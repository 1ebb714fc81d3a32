"""Recover the errors and the remaining constants of a module that Lake did not build."""

import re
from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass

from leanscaffold.layout import get_module_file
from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.builder import BuildFailure
from leanscaffold.lean.build.graph import BuildGraph, BuildModule
from leanscaffold.lean.build.records import SORRY_WARNING
from leanscaffold.lean.probe.client import ProbeError
from leanscaffold.lean.probe.elaboration import Elaboration, elaborate_module, parse_elaboration
from leanscaffold.model.facts import Diagnostic, ModuleFacts
from leanscaffold.syntax.header import read_header

_LOGGED_ERROR = re.compile(r"^error: .*?\.lean:(\d+):(\d+): (.*?)(?=^(?:error|warning|info): |\Z)", re.M | re.S)
_INVISIBLE_CHARACTERS = {"\ufeff": "a byte order mark", "\xa0": "a no-break space", "\u200b": "a zero-width space"}


@dataclass(frozen=True)
class RecoveredModule:
    facts: ModuleFacts  # without constants
    olean_bytes: bytes | None = None  # a compiled module for the probe


def recover_failed_module(
    build_context: BuildContext,
    module: BuildModule,
    failure: BuildFailure | None,
    worker_output_files: Mapping[str, bytes],
) -> RecoveredModule:
    """Recover `module`, whose imports are built. `failure` is None if the lakefile's globs exclude it.

    `worker_output_files` are empty unless a worker tried to compile the module.
    """
    if failure and failure.unchecked_reason:
        return RecoveredModule(ModuleFacts(unchecked_reason=failure.unchecked_reason, may_differ_on_retry=True))
    if missing_import_errors := describe_missing_imports(
        build_context.graph, module.source.text, module.direct_imports
    ):
        return RecoveredModule(
            ModuleFacts(
                errors=missing_import_errors, unchecked_reason=missing_import_errors[0].text, may_differ_on_retry=True
            )
        )
    try:
        elaboration, is_cacheable = (
            (parse_elaboration(worker_output_files), True)
            if worker_output_files
            else elaborate_module(build_context, module)
        )
    except ProbeError as error:
        return RecoveredModule(
            ModuleFacts(errors=_parse_logged_errors(failure), unchecked_reason=str(error), may_differ_on_retry=True)
        )
    if failure and not elaboration.errors:
        reason = f"Lake could not build it: {failure.log.strip()[-500:]}"
        return RecoveredModule(
            ModuleFacts(errors=_parse_logged_errors(failure), unchecked_reason=reason, may_differ_on_retry=True)
        )
    recovered = make_recovered_module(elaboration, module.source.text)
    may_differ_on_retry = not is_cacheable or bool(failure and not failure.deterministic)
    return replace(recovered, facts=replace(recovered.facts, may_differ_on_retry=may_differ_on_retry))


def make_recovered_module(elaboration: Elaboration, text: str) -> RecoveredModule:
    errors = tuple(_explain_error(error, text) for error in elaboration.errors)
    if not elaboration.reply.imports_loaded:
        return RecoveredModule(ModuleFacts(errors=errors, unchecked_reason="its header has an error"))
    warnings = (message.pos for message in elaboration.reply.messages if SORRY_WARNING.match(message.data))
    facts = ModuleFacts(
        built=not errors,
        errors=errors,
        command_positions=elaboration.reply.command_positions if errors else (),
        sorry_warnings=tuple((position.line, position.column) for position in warnings),
    )
    return RecoveredModule(facts, elaboration.olean_bytes)


def make_import_error(text: str, imported_module: str, message: str) -> Diagnostic:
    """Return an error at the line of `text` that imports `imported_module`."""
    return Diagnostic((next((i.line for i in read_header(text).imports if i.module == imported_module), 1), 0), message)


def describe_missing_imports(graph: BuildGraph, text: str, direct_imports: tuple[str, ...]) -> tuple[Diagnostic, ...]:
    errors = []
    for imported_module in graph.find_missing_imports(direct_imports):
        file = get_module_file(imported_module)
        has_source = any((package.directory / package.lakefile.src_dir / file).is_file() for package in graph.packages)
        cause = f"but no `lean_lib` covers {file}" if has_source else "which does not exist"
        errors.append(make_import_error(text, imported_module, f"it imports {imported_module}, {cause}"))
    return tuple(errors)


def _parse_logged_errors(failure: BuildFailure | None) -> tuple[Diagnostic, ...]:
    matches = _LOGGED_ERROR.findall(failure.log) if failure else []
    return tuple(Diagnostic((int(line), int(column)), text.strip()) for line, column, text in matches)


def _explain_error(error: Diagnostic, text: str) -> Diagnostic:
    """Add the cause to an error that does not name it: the sandbox, or a character that an editor does not show."""
    if "read-only file system" in error.text:
        return Diagnostic(error.at, f"{error.text}\nThe sandbox lets a module write only to .lake; see --no-sandbox.")
    if "expected token" not in error.text:
        return error
    line, column = error.at
    character = "".join(text.split("\n", line)[line - 1 : line])[column : column + 1]
    if character not in _INVISIBLE_CHARACTERS:
        return error
    return Diagnostic(
        error.at, f"{error.text}: there is {_INVISIBLE_CHARACTERS[character]} here, which Lean does not read"
    )
