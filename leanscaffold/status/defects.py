"""Find the defects in each constant itself: sorries, kernel errors, unchecked terms and disallowed axioms."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import replace
from enum import StrEnum
from typing import NamedTuple

from leanscaffold.model.facts import ConstantFacts, SorryLocation, TermDependencies
from leanscaffold.model.report import DEPENDENCY_PREFIX, Ref
from leanscaffold.status.diagnostics import ERROR_ELSEWHERE_REASON, GUARD_MSGS_ERROR_REASON
from leanscaffold.status.source_module import SourceDeclaration, SourceModule
from leanscaffold.util.graphs import EMPTY_SET

_KERNEL_RESOURCE_ERROR = re.compile(r"\(kernel\) (deep recursion|deterministic timeout|excessive memory)")


class DefectKind(StrEnum):
    SORRY = "sorry"
    ERROR = "error"
    UNCHECKED = "unchecked"
    AXIOM = "axiom"
    ASSUMED_TARGET = "target"  # an imported target, which a solution may assume


class ProofDefect(NamedTuple):
    """Something that prevents the status `proved`. An axiom and a target have no file."""

    kind: DefectKind
    name: str
    file: str = ""
    reason: str = ""  # of an UNCHECKED defect: why the kernel's acceptance is unreliable

    @property
    def ref(self) -> Ref:
        return Ref(self.file, self.name)


class ConstantDefects(NamedTuple):
    """The result of `find_constant_defects`. A key is a module name and a constant index."""

    modules: frozendict[str, SourceModule]  # with the defects recorded in their declarations
    defects: frozendict[tuple[str, int], frozenset[ProofDefect]]
    allowed_axiom_by_constant: frozendict[tuple[str, int], str]  # the constants that declare an allowed axiom


def select_defects(defects: Iterable[ProofDefect], *kinds: DefectKind) -> list[ProofDefect]:
    """Return the `defects` of these `kinds`, sorted."""
    return sorted(defect for defect in defects if defect.kind in kinds)


def get_package_defects(dependencies: TermDependencies, allowed_axioms: frozenset[str]) -> frozenset[ProofDefect]:
    """Return the sorries and disallowed axioms that `dependencies` reach in other packages."""
    if not dependencies.dependency_sorries and allowed_axioms.issuperset(dependencies.axioms):
        return EMPTY_SET
    sorries = [
        ProofDefect(DefectKind.SORRY, sorry.name, DEPENDENCY_PREFIX + sorry.module)
        for sorry in dependencies.dependency_sorries
    ]
    return frozenset(
        sorries + [ProofDefect(DefectKind.AXIOM, axiom) for axiom in dependencies.axioms if axiom not in allowed_axioms]
    )


def find_constant_defects(
    modules: Mapping[str, SourceModule], allowed_axioms: frozenset[str], solution_modules: Collection[str]
) -> ConstantDefects:
    """Find the defects of every constant in `modules`, without following dependencies."""
    declarations = {name: list(module.declarations) for name, module in modules.items()}
    defects: dict[tuple[str, int], frozenset[ProofDefect]] = {}
    declared_axioms: dict[tuple[str, int], str] = {}
    for name, module in modules.items():
        for index, constant in enumerate(module.facts.constants):
            if not (
                constant.sorries
                or constant.kernel_error
                or constant.untrusted_reason
                or constant.kind in ("axiom", "opaque")
            ):
                continue
            declaration_index = module.declaration_indexes[index]
            recovery_error = _get_recovery_error(module, module.declarations[declaration_index])
            own_defects = set()
            for sorry, origin_module_name, origin_index in _locate_sorries(modules, module, index):
                declaration = declarations[origin_module_name][origin_index]
                # Without a failed build or `#guard_msgs`, a synthetic sorry comes from a tactic such as `apply?`.
                is_recovery = sorry.synthetic and (origin_module_name, origin_index) == (name, declaration_index)
                error = declaration.error or (recovery_error if is_recovery else None)
                declarations[origin_module_name][origin_index] = replace(
                    declaration, has_sorry=True, error=error, is_excluded_from_report=False
                )
                own_defects.add(ProofDefect(DefectKind.SORRY, declaration.name, declaration.file))
            declaration, kernel_defects = _apply_kernel_result(constant, declarations[name][declaration_index])
            own_defects.update(kernel_defects)
            if (
                recovery_error
                and declaration.main_constant_index == index
                and _is_recovery_constant(constant, declaration)
            ):
                declaration = replace(declaration, error=declaration.error or recovery_error)
            elif constant.kind == "axiom" and not constant.unsafe:
                axiom = f"_private.{name}.0.{constant.name}" if constant.private else constant.name
                # The policy allows axioms by name, and a solution could give such a name to any statement.
                if axiom in allowed_axioms and name not in solution_modules:
                    declared_axioms[name, index] = axiom
                else:
                    declaration = replace(declaration, is_excluded_from_report=False)
                    own_defects.add(ProofDefect(DefectKind.AXIOM, axiom))
            declarations[name][declaration_index], defects[name, index] = declaration, frozenset(own_defects)
    updated_modules = {
        name: replace(modules[name], declarations=tuple(map(_unhide_failed_declaration, declarations[name])))
        for name in modules
    }
    return ConstantDefects(frozendict(updated_modules), frozendict(defects), frozendict(declared_axioms))


def _unhide_failed_declaration(declaration: SourceDeclaration) -> SourceDeclaration:
    return (
        replace(declaration, is_excluded_from_report=False)
        if declaration.is_excluded_from_report and (declaration.error or declaration.unchecked_reason)
        else declaration
    )


def _get_recovery_error(module: SourceModule, declaration: SourceDeclaration) -> str | None:
    """Return the error that `declaration` has if Lean's error recovery changed it."""
    return (
        GUARD_MSGS_ERROR_REASON
        if declaration.under_guard_msgs
        else None
        if module.facts.built
        else ERROR_ELSEWHERE_REASON
    )


def _apply_kernel_result(
    constant: ConstantFacts, declaration: SourceDeclaration
) -> tuple[SourceDeclaration, list[ProofDefect]]:
    if constant.kernel_error and _KERNEL_RESOURCE_ERROR.search(constant.kernel_error):
        reason = f"the kernel could not finish its replay: {constant.kernel_error}"
        return replace(declaration, unchecked_reason=reason), [
            ProofDefect(DefectKind.UNCHECKED, declaration.name, declaration.file)
        ]
    if constant.kernel_error:
        error = declaration.error or f"the kernel rejects it: {constant.kernel_error}"
        return replace(declaration, error=error), [ProofDefect(DefectKind.ERROR, declaration.name, declaration.file)]
    if constant.untrusted_reason:
        defect = ProofDefect(DefectKind.UNCHECKED, declaration.name, declaration.file, constant.untrusted_reason)
        return replace(declaration, unchecked_reason=constant.untrusted_reason), [defect]
    return declaration, []


def _locate_sorries(
    modules: Mapping[str, SourceModule], module: SourceModule, index: int
) -> Iterator[tuple[SorryLocation, str, int]]:
    """Yield each sorry of constant `index`, with the module and the declaration in which it was written."""
    constant = module.facts.constants[index]
    for sorry in constant.sorries:
        if any(dependency_sorry.module == sorry.module for dependency_sorry in constant.dependency_sorries):
            continue  # copied from a dependency, whose declaration is already a defect
        origin_module = modules.get(sorry.module)
        origin_index = (
            None
            if origin_module is None
            else _find_sorry_origin(sorry, origin_module, module, module.declaration_indexes[index])
        )
        yield (
            (sorry, module.name, module.declaration_indexes[index])
            if origin_index is None
            else (sorry, sorry.module, origin_index)
        )


def _find_sorry_origin(
    sorry: SorryLocation, origin_module: SourceModule, module: SourceModule, declaration_index: int
) -> int | None:
    """Return the index of the declaration in `origin_module` from which Lean copied `sorry`, if it did.

    The copy is in declaration `declaration_index` of `module`. Lean copies a sorry within a mutual block, out of a
    statement, and out of an unfolded definition.
    """
    candidates = (
        origin_module.declaration_ranges.find_enclosing(origin_module.lines.get_offset(sorry.at)) if sorry.at else []
    )
    if origin_module is module and declaration_index in candidates:
        return None
    containing_declaration = module.declarations[declaration_index]
    mutual_block = (
        containing_declaration.parsed_declaration and containing_declaration.parsed_declaration.mutual_block_span
    )
    for index in candidates:
        declaration = origin_module.declarations[index]
        if declaration.main_constant_index is None:
            continue
        main_constant = origin_module.facts.constants[declaration.main_constant_index]
        in_same_block = containing_declaration.main_constant_index in main_constant.mutual_block_indexes or (
            mutual_block
            and declaration.parsed_declaration
            and declaration.parsed_declaration.mutual_block_span == mutual_block
        )
        if origin_module is module and in_same_block:
            return index
        contains_sorry = any(
            sorry in origin_module.facts.constants[member].sorries for member in declaration.constant_indexes
        )
        if (main_constant.kind != "theorem" or main_constant.has_sorry_in_type) and contains_sorry:
            return index
    return None


def _is_recovery_constant(constant: ConstantFacts, declaration: SourceDeclaration) -> bool:
    """Return whether `constant` is the axiom or `partial` definition that Lean substitutes after an error."""
    if declaration.parsed_declaration is None or declaration.kind in ("axiom", "opaque", "irreducible_def"):
        return False
    return constant.kind == "axiom" or (
        declaration.under_guard_msgs
        and constant.kind == "opaque"
        and "partial" not in declaration.parsed_declaration.modifiers
    )
