"""The known soundness bugs of Lean's kernel, and which constants cannot be trusted because of them.

A trigger is a pattern in a constant that could exploit a bug. The probe detects them.
"""

import re
from copy import replace
from dataclasses import dataclass

from leanscaffold.model.facts import ConstantFacts, ModuleFacts
from leanscaffold.syntax.effects import ElaborationEffect


@dataclass(frozen=True)
class KernelBug:
    reference: str
    fixed_in: tuple[int, int, int]
    trigger: str | None = None  # the pattern that the probe detects, if it has a check for this bug


KERNEL_BUGS = (
    KernelBug("lean4#14807", (4, 33, 1), "stuck-sort"),  # a proposition whose sort does not reduce is treated as data
    KernelBug("lean4#14843", (4, 33, 1), "stuck-sort"),  # the same in inductive types
    KernelBug("lean4#14806", (4, 33, 1)),  # the equality cache depends on the order of queries
    KernelBug("lean4#14838", (4, 33, 1)),  # a reference count overflows
)

# A component of a name that Lean generates without a source position.
_GENERATED_NAME = re.compile(
    r"(?:^|\.)(?:_[^.]*|\d+|(?:eq|match|proof|rec|below|brecOn|congr_eq|hcongr|eq_cata)(?:_\w+)?|splitter|congr_simp"
    r"|recOn|casesOn|binductionOn|ibelow|go|ind|inj|injEq|noConfusion\w*|sizeOf_spec|\w*[cC]tor(?:Idx|Elim)\w*|elim"
    r"|ofNat\w*|\w*induct\w*|fun_cases\w*|\w*correctness|formatter|parenthesizer|enumToBitVec|\w+_enumToBitVec\w*"
    r"|inst[A-Z]\w*)(?:\.|$)"
)
_RUN_COMMAND = re.compile(r"\s*(?:#eval|run_(?:cmd|elab|meta))")


def list_kernel_bugs(lean_version: str) -> list[KernelBug]:
    """Return the bugs of Lean `lean_version`. A release candidate or a nightly counts as older than its release."""
    match = re.match(r"(\d+)\.(\d+)\.(\d+)(-)?", lean_version)
    version_tuple = (*map(int, match.groups()[:3]), -bool(match[4])) if match else ()
    # A fix in a patch release is not in the earlier candidates of the next release.
    return [
        bug
        for bug in KERNEL_BUGS
        if version_tuple < (*bug.fixed_in, 0) or version_tuple == (4, bug.fixed_in[1] + 1, 0, -1)
    ]


@dataclass(frozen=True)
class ModuleSourceInfo:
    text: str
    own_elaboration_effects: ElaborationEffect
    effects: ElaborationEffect  # with those of the unpinned modules that it imports
    is_solution: bool


def mark_untrusted_constants(module: ModuleFacts, source_info: ModuleSourceInfo, version: str) -> ModuleFacts:
    """Return `module` with a reason on each constant whose acceptance by Lean `version` proves nothing."""
    bugs = list_kernel_bugs(version)
    undetectable_bugs = (
        [bug.reference for bug in bugs if bug.trigger is None]
        if ElaborationEffect.METAPROGRAM in source_info.effects
        else []
    )
    source_lines = source_info.text.split("\n") if undetectable_bugs else []

    def find_distrust_reason(constant: ConstantFacts) -> str | None:
        if "redeclared-primitive" in constant.kernel_bug_triggers:
            return "it redefines, or uses a literal of a redefinition of, a constant that is built into the kernel"
        if bug := next((bug for bug in bugs if bug.trigger in constant.kernel_bug_triggers), None):
            return f"its sort does not reduce by unfolding alone, which is unsound in Lean {version} ({bug.reference})"
        if undetectable_bugs and _may_come_from_metaprogram(constant, source_info, source_lines):
            return (
                f"a metaprogram of the workspace may have added it, and the kernel of Lean {version} has soundness "
                f"bugs that such code can reach ({', '.join(undetectable_bugs)}); move to a newer Lean"
            )
        return None

    reasons = [
        None if constant.kernel_error or constant.unsafe else find_distrust_reason(constant)
        for constant in module.constants
    ]
    if not any(reasons):
        return module
    constants_with_reasons = zip(module.constants, reasons, strict=True)
    return replace(
        module,
        constants=tuple(
            replace(constant, untrusted_reason=reason) if reason else constant
            for constant, reason in constants_with_reasons
        ),
    )


def _may_come_from_metaprogram(constant: ConstantFacts, source_info: ModuleSourceInfo, source_lines: list[str]) -> bool:
    adds_declarations = ElaborationEffect.DECLARATION_API in source_info.own_elaboration_effects
    # A solution's author may want a false proof, and can forge names and positions.
    if adds_declarations and source_info.is_solution:
        return True
    if constant.span:
        line = constant.span[0][0]
        return adds_declarations and bool(_RUN_COMMAND.match("".join(source_lines[line - 1 : line])))
    if not constant.internal:
        return True
    return (
        ElaborationEffect.DECLARATION_API in source_info.effects
        and not _GENERATED_NAME.search(constant.name)
        and "_@" not in constant.name
    )
