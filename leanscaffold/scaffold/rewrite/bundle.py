"""Concatenate a solution with its helper modules, and remove what `solution` does not need.

A helper module is a workspace module outside `Theorems/` and `Definitions/`. The resulting file is a bundle. A block is
a command with its prefixes, such as `open X in`, or a `mutual` block.
"""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from leanscaffold.errors import InputError
from leanscaffold.model.outline import Command, Declaration, Outline
from leanscaffold.scaffold.rewrite.dependencies import CommandDependencyGraph
from leanscaffold.scaffold.rewrite.imports import expand_imports, format_imports, is_non_item_module, is_theorem_module
from leanscaffold.scaffold.rewrite.source import LeanSource, apply_edits, blank_spans
from leanscaffold.sources.lean_file import NamespaceIndex
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.item_code import get_closing_commands, get_imports, join_code, normalize_newlines
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.names import format_lean_name, qualify_name, split_name
from leanscaffold.syntax.outline import read_outline
from leanscaffold.syntax.platform_rules import find_source_refusals
from leanscaffold.syntax.tokens import find_identifiers, read_tokens
from leanscaffold.workspace.module_graph import ModuleGraph, sort_by_imports

_INITIALIZER = re.compile(r"(?:builtin_)?initialize|register_\w+")


class Bundle(NamedTuple):
    code: str
    removed_imports: tuple[str, ...]
    removed_declarations: tuple[str, ...]


class ConcatenatedSolution:
    """The helper modules of the solution `module`, each in a section, followed by that solution."""

    def __init__(self, module_graph: ModuleGraph, module: str) -> None:
        self._module_graph, self._module = module_graph, module
        helper_modules = _list_helper_modules(module_graph, module)
        # An initializer runs only on import, so such a module and its imports stay imports until the final bundle.
        closure = module_graph.get_import_closure(
            name for name in helper_modules if _has_initializer(module_graph, name)
        )
        self._imported_helper_modules = closure.intersection(helper_modules)
        self.inlined_modules = [name for name in helper_modules if name not in self._imported_helper_modules]
        texts = {name: normalize_newlines(module_graph.sources[name].text) for name in (*self.inlined_modules, module)}
        self._leading_comments = texts[module][: _locate_header(texts[module])[0]]
        self.imports = expand_imports(module_graph, get_imports(texts[module]), self.inlined_modules.__contains__)
        pieces = [self._format_module(name, text) for name, text in _rename_private_clashes(texts).items()]
        self._files = [module_graph.sources[name].file for name in texts]
        self._first_lines = [*accumulate((piece.count("\n") for piece in pieces[:-1]), initial=1)]
        self.source = LeanSource("".join(pieces))

    def _format_module(self, module: str, text: str) -> str:
        """Return `text` without its imports, shifted down by one line. A helper module gets a section."""
        outline = read_outline(text)
        body = blank_spans(text[: outline.exit_offset], [(0, _locate_header(text)[1])])
        if module == self._module:
            return f"\n{body}\n"
        outline_with_sentinel = read_outline(f"{body}\nsection")
        scope = outline_with_sentinel.get_scope_commands(outline_with_sentinel.commands[-1])
        closing_code = "\n".join([*get_closing_commands(scope), "end"])
        return f"section {' '.join(self._iter_option_commands(module))}\n{body}\n{closing_code}\n"

    def _iter_option_commands(self, helper_module: str) -> Iterator[str]:
        """Yield a `set_option` for each option in which the library of `helper_module` differs from the solution's."""
        helper_options, solution_options = (
            {"autoImplicit": True}
            | self._module_graph.lakefile.get_setup_options(self._module_graph.sources[name].location.lean_lib)
            for name in (helper_module, self._module)
        )
        for key, value in helper_options.items():
            if solution_options.get(key) != value and not key.startswith(("weak.", "linter.")):
                yield f"set_option {key} {json.dumps(value, ensure_ascii=False)}"

    def locate_line(self, line: int) -> tuple[str, int]:
        """Return the file and the line that `line` of the concatenation came from."""
        index = bisect_right(self._first_lines, line) - 1
        return self._files[index], max(line - self._first_lines[index], 1)

    def iter_bundles(self, command_graph: CommandDependencyGraph) -> Iterator[Bundle]:
        """Yield the smallest bundle, and then larger ones: a tactic may need lemmas that its proof term omits."""
        if "solution" not in command_graph.block_by_constant:
            raise InputError("this file declares no public `solution` in the root namespace", file=self._files[-1])
        solution_block = command_graph.block_by_constant["solution"]
        minimal_blocks = command_graph.get_closure_with_attributes([solution_block])
        if needed_sorries := [
            sorry for sorry in self.source.sorries if self.source.find_block(sorry.offset) in minimal_blocks
        ]:
            file, line = self.locate_line(needed_sorries[0].line)
            hint = "Finish the proof, or turn the sorry into a target with `leanscaffold extract`."
            raise InputError("`solution` depends on this sorry", file=file, line=line, hint=hint)
        if needed_modules := sorted(self._imported_helper_modules & command_graph.get_used_modules(minimal_blocks)):
            message = "`solution` needs this module, which an `initialize` command prevents from being inlined"
            raise InputError(message, file=self._module_graph.sources[needed_modules[0]].file)
        yield self._format_bundle(command_graph, minimal_blocks)
        includable_blocks = self._list_includable_blocks(command_graph, minimal_blocks, solution_block)
        implicitly_used_blocks = [index for index in includable_blocks if _may_be_used_implicitly(self.source, index)]
        for additional_blocks in (implicitly_used_blocks, includable_blocks):
            yield self._format_bundle(command_graph, command_graph.get_closure([*minimal_blocks, *additional_blocks]))

    def _list_includable_blocks(
        self, command_graph: CommandDependencyGraph, selected_blocks: set[int], end: int
    ) -> list[int]:
        """Return the blocks before `end` that add no sorry, banned token or imported target to `selected_blocks`."""
        source, modules, excluded_blocks = (
            self.source,
            command_graph.get_used_modules(selected_blocks),
            set(command_graph.sorry_blocks),
        )
        for index, block in enumerate(source.blocks[:end]):  # a block depends on earlier ones only
            if (
                not command_graph.used_modules[index] <= modules
                or not excluded_blocks.isdisjoint(command_graph.get_successors(index))
                or any(find_source_refusals(source.text[block.start : block.end]))
            ):
                excluded_blocks.add(index)
        return [index for index in command_graph.list_env_modifying_blocks(end) if index not in excluded_blocks]

    def _format_bundle(self, command_graph: CommandDependencyGraph, selected_blocks: set[int]) -> Bundle:
        module_graph, used_modules = self._module_graph, command_graph.get_used_modules(selected_blocks)
        imports = expand_imports(module_graph, self.imports, self._imported_helper_modules.__contains__)
        theorem_imports = [module for module in imports if is_theorem_module(module_graph, module)]
        imports = expand_imports(
            module_graph, imports, lambda module: is_theorem_module(module_graph, module) and module not in used_modules
        )
        removed_imports = tuple(module for module in theorem_imports if module not in imports)
        removed_blocks = (block for index, block in enumerate(self.source.blocks) if index not in selected_blocks)
        removed_names = tuple(
            command.name
            for block in removed_blocks
            for command in block.commands
            if isinstance(command, Declaration) and command.name
        )
        body = self.source.format_blocks(selected_blocks)
        outlines = [read_outline(module_graph.sources[module].text) for module in removed_imports]
        namespace_declarations = _declare_removed_namespaces(self.source, selected_blocks, outlines)
        code = join_code(self._leading_comments, format_imports(imports), namespace_declarations, body)
        return Bundle(code, removed_imports, removed_names)


def _has_initializer(module_graph: ModuleGraph, module: str) -> bool:
    commands = read_outline(module_graph.sources[module].text).commands
    return any(_INITIALIZER.fullmatch(command.keyword) for command in commands)


def _locate_header(text: str) -> tuple[int, int]:
    """Return the span of the imports of `text`. Without any, it is empty and follows the leading comments."""
    if (header := read_header(text)).end:
        return header.start, header.end
    start = next((block.start for block in LeanSource(text).blocks), 0)
    return start, start


def _declare_removed_namespaces(source: LeanSource, selected_blocks: set[int], removed_outlines: list[Outline]) -> str:
    """Return commands that declare the namespaces that `selected_blocks` open and only removed code creates."""
    original_namespaces, remaining_namespaces, missing_namespace_commands = (
        NamespaceIndex(),
        NamespaceIndex(),
        dict[str, None](),
    )
    for outline in removed_outlines:
        for name in _iter_qualified_names((*outline.declarations, *outline.commands)):
            original_namespaces.add_name(name, 0)
    masked_text = mask_non_code(source.text)
    for index, block in enumerate(source.blocks):
        code = masked_text[block.start : block.end] if index in selected_blocks else ""
        existing_namespace_commands = remaining_namespaces.format_namespace_declarations(code).splitlines()
        missing_namespace_commands |= dict.fromkeys(
            line
            for line in original_namespaces.format_namespace_declarations(code).splitlines()
            if line not in existing_namespace_commands
        )
        for name in _iter_qualified_names(block.commands):
            for namespaces in (
                (original_namespaces, remaining_namespaces) if index in selected_blocks else (original_namespaces,)
            ):
                namespaces.add_name(name, block.start)
    return "\n".join(missing_namespace_commands)


def _iter_qualified_names(commands: Iterable[Declaration | Command]) -> Iterator[str]:
    """Yield a name in each namespace that `commands` create."""
    for command in commands:
        if isinstance(command, Declaration):
            yield command.name or ""
        elif command.keyword == "namespace":
            yield f"{qualify_name(command.namespace, command.name)}._"


def _may_be_used_implicitly(source: LeanSource, index: int) -> bool:
    command = source.blocks[index].commands[-1]
    return not isinstance(command, Declaration) or command.keyword == "instance" or command.attributes is not None


def _list_helper_modules(module_graph: ModuleGraph, module: str) -> list[str]:
    """Return the helper modules that `module` imports, each after its own imports."""
    closure = module_graph.get_import_closure([module])
    import_order = sort_by_imports({name: module_graph.imports[name] for name in sorted(closure)})
    if module not in import_order:
        raise InputError("the imports of this file have a cycle", file=module_graph.sources[module].file)
    helper_modules = [name for name in import_order if name != module and is_non_item_module(module_graph, name)]
    for name in sorted(closure.difference(helper_modules, [module])):
        for header_import in read_header(module_graph.sources[name].text).imports:
            if header_import.module in helper_modules:
                message = f"the solution needs this file, which imports the local module `{header_import.module}`"
                hint = "Move what it needs into Definitions/."
                raise InputError(message, file=module_graph.sources[name].file, line=header_import.line, hint=hint)
    return helper_modules


def _rename_private_clashes(texts: dict[str, str]) -> dict[str, str]:
    """Rename each private declaration that would clash with, or shadow, a name in another of `texts`."""
    outlines = {module: read_outline(text) for module, text in texts.items()}
    names_by_module = {
        module: {declaration.name for declaration in outline.declarations if declaration.name}
        for module, outline in outlines.items()
    }
    full_name_counts = Counter(name for declared_names in names_by_module.values() for name in declared_names)
    short_name_counts = Counter(
        short_name
        for declared_names in names_by_module.values()
        for short_name in {split_name(name)[-1] for name in declared_names}
    )
    used_components = {part for text in texts.values() for name in find_identifiers(text) for part in split_name(name)}
    renamed_texts = {}
    for module, text in texts.items():
        outline, new_names = outlines[module], dict[tuple[str, ...], str]()
        for declaration in outline.declarations:
            parts = tuple(split_name(declaration.name or ""))
            is_private = "private" in declaration.modifiers
            is_duplicate = outline.is_module and full_name_counts[declaration.name or ""] > 1  # private by default
            if parts and parts != ("solution",) and (is_duplicate or (is_private and short_name_counts[parts[-1]] > 1)):
                number = next(
                    suffix
                    for suffix in range(1, len(used_components) + 2)
                    if f"{parts[-1]}_{suffix}" not in used_components
                )
                new_names[parts] = f"{parts[-1]}_{number}"
                used_components.add(new_names[parts])
        renamed_texts[module] = _rename_identifiers(text, new_names, names_by_module[module]) if new_names else text
    return renamed_texts


def _rename_identifiers(text: str, new_names: dict[tuple[str, ...], str], declared_names: set[str]) -> str:
    """Replace the last component of each full name in `new_names`, wherever an identifier may refer to it."""
    source, edits = LeanSource(text), []
    names_by_last_component: dict[str, list[tuple[str, ...]]] = {}
    for name in declared_names:
        names_by_last_component.setdefault(split_name(name)[-1], []).append(tuple(split_name(name)))
    for token in read_tokens(text, read_header(text).end):
        parts = split_name(token.text) if token.kind == "name" else []
        new_parts = parts.copy()
        for index, part in enumerate(parts):
            if part in names_by_last_component:
                command = source.blocks[source.find_block(token.offset)].commands[-1]
                scope = split_name(command.name or "")[:-1] if isinstance(command, Declaration) else []
                is_dot_notation = text[token.offset - 1 : token.offset] == "." or (index and parts[0][0].islower())
                qualifier = [component for component in parts[:index] if component != "_root_"]
                resolved_name = _resolve_name(
                    names_by_last_component[part],
                    qualifier,
                    scope or split_name(command.namespace),
                    bool(is_dot_notation),
                )
                new_parts[index] = new_names.get(resolved_name, part)
        if new_parts != parts:
            edits.append((token.offset, token.offset + len(token.text), format_lean_name(new_parts)))
    return apply_edits(text, edits)


def _resolve_name(
    candidates: list[tuple[str, ...]], qualifier: list[str], namespace: list[str], is_dot_notation: bool
) -> tuple[str, ...]:
    """Return the one of `candidates`, which have the same last component, that `qualifier` selects in `namespace`."""
    for depth in range(len(namespace), -1, -1):
        if (full_name := (*namespace[:depth], *qualifier, candidates[0][-1])) in candidates and (
            len(full_name) > 1 or not is_dot_notation
        ):
            return full_name
    suffix_matches = (
        candidate
        for candidate in sorted(candidates)
        if len(candidate) > 1 and (is_dot_notation or list(candidate[-1 - len(qualifier) : -1]) == qualifier)
    )
    return next(suffix_matches, ())
