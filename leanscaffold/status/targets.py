"""Find the target of each `Theorems/Thm_<slug>.lean`, and decide whether its statement is usable.

A target is `unstated` if it has a sorry in its statement, or imports the placeholder file that `init` writes for a
missing definition.
"""

from collections.abc import Collection
from typing import Literal

import msgspec

from leanscaffold.layout import get_file_slug, make_slug
from leanscaffold.status.constant_graph import ConstantGraph
from leanscaffold.syntax.metadata import FileMetadata, read_metadata
from leanscaffold.syntax.names import split_name


class TargetDeclaration(msgspec.Struct, frozen=True):
    """A target before its solutions are considered."""

    name: str
    module: str
    file: str
    line: int
    metadata: FileMetadata
    node: int | None = None  # the index of its theorem in the `ConstantGraph`
    state_override: Literal["error", "unstated"] | None = None  # its state, if its statement is not usable
    reason: str | None = None


def find_target(graph: ConstantGraph, module_name: str, placeholder_files: Collection[str]) -> TargetDeclaration | None:
    """Return the target that the module declares. `placeholder_files` are the placeholders that it imports."""
    module = graph.modules[module_name]
    slug = get_file_slug("theorem", module.file)
    if slug is None:
        return None
    constants = module.facts.constants
    constant_indexes = [
        index
        for index, constant in enumerate(constants)
        if constant.kind in ("theorem", "axiom") and _get_slug(constant.name) == slug
    ]
    if constant_indexes:
        declaration, constant = module.get_constant_declaration(constant_indexes[0]), constants[constant_indexes[0]]
        name, line, node = (
            constant.name,
            declaration.line,
            graph.first_node_by_module[module_name] + constant_indexes[0],
        )
        error, is_unstated = declaration.error or declaration.unchecked_reason, constant.has_sorry_in_type
        if len(constant_indexes) > 1:
            error = f"`{name}` and `{constants[constant_indexes[1]].name}` both give this file's name"
    else:
        failed_declaration = next(
            (
                g
                for g in module.declarations
                if g.main_constant_index is None and not g.is_excluded_from_report and _get_slug(g.name) == slug
            ),
            None,
        )
        if failed_declaration is None and module.facts.built and not module.facts.unchecked_reason:
            return None
        name, line, node = (
            failed_declaration.name if failed_declaration else slug,
            failed_declaration.line if failed_declaration else 1,
            None,
        )
        error, is_unstated = (
            (failed_declaration and (failed_declaration.error or failed_declaration.unchecked_reason))
            or "its theorem was not found",
            False,
        )

    common_fields = (name, module_name, module.file, line, read_metadata(module.text), node)
    placeholder_reason = describe_missing_definitions(placeholder_files)
    if error or not module.facts.built:
        return TargetDeclaration(
            *common_fields, "error", placeholder_reason or module.describe_build_failure() or error
        )
    if placeholder_files or is_unstated:
        return TargetDeclaration(*common_fields, "unstated", placeholder_reason)
    return TargetDeclaration(*common_fields)


def describe_missing_definitions(files: Collection[str]) -> str | None:
    if not files:
        return None
    verb_phrase = "is a placeholder for a definition" if len(files) == 1 else "are placeholders for definitions"
    return f"it imports {', '.join(sorted(files))}, which {verb_phrase} that `init` could not find"


def _get_slug(name: str) -> str:
    return make_slug(".".join(split_name(name)))
