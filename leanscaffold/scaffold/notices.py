"""Generate the notices about the steps that the user must complete after `init`."""

from collections.abc import Iterator, Sequence

from leanscaffold.layout import LAKEFILES, POLICY_FILE
from leanscaffold.scaffold.dependencies import CollectedItems
from leanscaffold.scaffold.plan import LEAN_LIBRARIES
from leanscaffold.scaffold.writer import FileChange, WorkspaceWriter, decode_file
from leanscaffold.util.text import format_name_list
from leanscaffold.workspace.pins import Pins

_MAX_LISTED_MODULES = 20


def generate_notices(
    writer: WorkspaceWriter, pins: Pins, collected_items: CollectedItems, changes: Sequence[FileChange]
) -> Iterator[str]:
    modules_by_reason: dict[str, list[str]] = {}
    for module, reason in collected_items.missing_reasons.items():
        modules_by_reason.setdefault(reason, []).append(module)
    for reason, modules in modules_by_reason.items():
        module_list = format_name_list(modules, _MAX_LISTED_MODULES, separator="\n  ")
        yield f"placeholders were written for these missing modules ({reason}):\n  {module_list}"
    imports = (
        module for item in (*collected_items.items.values(), *collected_items.solutions) for module in item.imports
    )
    if not pins.mathlib and any(module.split(".")[0] == "Mathlib" for module in imports):
        yield "the sources import Mathlib, and this workspace does not require it, so they will not build"
    if any(change.file == POLICY_FILE and change.outcome == "conflict" for change in changes):
        # The policy's `drafts` lists the targets whose statements are not locked.
        yield f"{POLICY_FILE} was not modified; add the new stubs to its `drafts`"
    gitignore = decode_file(writer.read_file(".gitignore") or b"")
    if unignored_names := [name for name in (".lake", "credentials.json") if name not in gitignore]:
        yield f".gitignore was not modified; add {' and '.join(unignored_names)} to it"
    lakefile = next((decode_file(content) for name in LAKEFILES if (content := writer.read_file(name))), "")
    if undeclared_names := ", ".join(name for name in LEAN_LIBRARIES if name not in lakefile):
        yield f"the lakefile has no `lean_lib` for {undeclared_names}: add them, or Lake will not build the files"
