"""The reasons for which a solution is invalid, or valid and refused by the Prove2Me server.

The first kind is a `Rejection`, and the second a `Refusal`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from leanscaffold.model.facts import StatementComparison
from leanscaffold.model.report import DEPENDENCY_PREFIX, Verdict
from leanscaffold.status.defects import DefectKind, ProofDefect, select_defects
from leanscaffold.status.source_module import SourceModule
from leanscaffold.status.targets import TargetDeclaration
from leanscaffold.syntax.platform_rules import PlatformRule, Refusal, find_import_refusal, find_source_refusals

MAX_LISTED_DEFECTS = 3


class Rejection(NamedTuple):
    verdict: Verdict
    reason: str
    line: int


def find_build_failure(module: SourceModule) -> Rejection | None:
    facts = module.facts
    if facts.built and not facts.unchecked_reason:
        return None
    has_failed = not facts.built and (facts.errors or not facts.may_differ_on_retry)
    line, reason = (facts.errors[0].at[0], facts.errors[0].text) if facts.errors else (1, facts.unchecked_reason)
    return Rejection("compile-error" if has_failed else "unchecked", reason or "it does not build", line)


def find_sorry_rejection(
    module: SourceModule, defects: frozenset[ProofDefect], line: int, mismatch: Rejection | None
) -> Rejection | None:
    """Reject a solution that has a sorry token or a sorry in `defects`. The reason also mentions `mismatch`."""
    sorries, tokens = select_defects(defects, DefectKind.SORRY), module.outline.sorries
    if tokens:
        reason, line = f"the file has `{tokens[0].keyword}` in it", tokens[0].line
    elif local_names := [defect.name for defect in sorries if defect.file == module.file]:
        reason = f"`{local_names[0]}` has a sorry"
    elif sorries:
        reason = f"it rests on a sorry in {format_defects(sorries)}; only an imported target's own proof may have one"
    else:
        return None
    if mismatch and mismatch.verdict == "wrong-statement":
        reason += f"\nBesides, {mismatch.reason}"
    return Rejection("sorry", reason, line)


def find_statement_mismatch(
    target: TargetDeclaration, comparison: StatementComparison | None, line: int
) -> Rejection | None:
    """Return None only if the kernel confirmed that `solution` proves or disproves a usable `target`."""
    if target.state_override == "error" or comparison is None or comparison.outcome == "absent":
        return Rejection("unchecked", f"its target has an error: {target.reason or 'its theorem was not found'}", line)
    if target.state_override:
        reason = f"its target is not stated yet: {target.reason or 'there is a sorry in its statement'}"
        return Rejection("wrong-statement" if comparison.outcome == "different" else "unchecked", reason, line)
    match comparison.outcome:
        case "proof" | "disproof":
            return None
        case "interrupted":
            return Rejection("unchecked", f"it was not compared with its target: {comparison.reason}", line)
        case "undecided":
            return Rejection("unchecked", "the kernel gave up comparing its type with the target's", line)
        case "redefined":
            reason = (
                f"`{comparison.redefined_name}` is not the one that the target has from {comparison.defining_module}"
            )
            fix = "copy that one exactly" if comparison.defining_module == target.module else "import that one instead"
            return Rejection("wrong-statement", f"{reason}; {fix}", line)
    lines = [f"the type of `solution` is neither that of `{target.name}` nor its negation"]
    types, subterms = (
        (comparison.actual_type, comparison.expected_type),
        (comparison.actual_subterm, comparison.expected_subterm),
    )
    if types[0]:
        lines += _format_term_pair(*types)
    if subterms[0] and subterms != types:
        lines += ["They first differ here:", *_format_term_pair(*subterms)]
    return Rejection("wrong-statement", "\n".join(lines), line)


def explain_missing_solution(module: SourceModule, line: int) -> Rejection:
    """Reject a file that declares no public `solution` in the root namespace."""
    names = [
        declaration.name
        for declaration in module.declarations
        if declaration.short_name == "solution" and declaration.main_constant_index is not None
    ]
    if "solution" in names:
        fix = ": in a `module`, write `public theorem`" if module.outline.is_module else ""
        reason = f"`solution` is private{fix}"
    elif names:
        reason = f"`solution` is inside the namespace `{names[0].rpartition('.')[0]}`, and must be at the root"
    else:
        reason = "the file declares no `solution`"
    return Rejection("wrong-statement", reason, line)


def find_import_violation(
    target: TargetDeclaration, imported_targets: frozenset[str], *, is_disproof: bool
) -> str | None:
    if target.name in imported_targets:
        return f"it imports its own target, {target.module}"
    if is_disproof and imported_targets:
        return f"a disproof may import no target, and it imports `{min(imported_targets)}`"
    return None


def find_proof_violation(
    solution_defects: frozenset[ProofDefect], file_defects: frozenset[ProofDefect], *, is_unsafe: bool
) -> str | None:
    if is_unsafe:
        return "`solution` is `unsafe`, so it is no proof"
    if errors := select_defects(file_defects, DefectKind.ERROR):
        return f"the kernel does not accept {format_defects(errors)}"
    if axioms := select_defects(solution_defects, DefectKind.AXIOM):
        is_native = any("._native." in axiom.name for axiom in axioms)
        hint = "; `native_decide` and `bv_decide` make such axioms, and `decide +kernel` does not" if is_native else ""
        return f"it uses {format_defects(axioms)}, outside the allowed axioms{hint}"
    return None


def find_unchecked_rejection(file_defects: frozenset[ProofDefect], line: int) -> Rejection | None:
    unchecked = select_defects(file_defects, DefectKind.UNCHECKED)
    if defect_with_reason := next((defect for defect in unchecked if defect.reason), None):
        return Rejection(
            "unchecked", f"{format_defects([defect_with_reason])} was not checked: {defect_with_reason.reason}", line
        )
    if unchecked:
        return Rejection("unchecked", f"the kernel could not finish its replay of {format_defects(unchecked)}", line)
    return None


def find_server_refusals(
    module: SourceModule, target_name: str, comparison: StatementComparison, line: int
) -> Iterator[Refusal]:
    """Yield each reason for which the server would refuse a valid solution. `line` is that of `solution`."""
    yield from filter(None, map(find_import_refusal, module.outline.imports))
    yield from find_source_refusals(module.text)
    if comparison.redeclares_target:
        redeclaration_line = next(
            (declaration.line for declaration in module.declarations if declaration.name == target_name), line
        )
        problem = f"it declares the target's name `{target_name}` with another type"
        yield Refusal(PlatformRule.REDECLARED_TARGET, redeclaration_line, problem, "rename that declaration")
    if comparison.outcome == "disproof" and comparison.polymorphic:
        fix = "refute the statement at fixed universes, such as `Type`"
        yield Refusal(PlatformRule.POLYMORPHIC_DISPROOF, line, "the disproof has universe parameters", fix)


def format_defects(defects: list[ProofDefect]) -> str:
    listed = (
        f"`{defect.name}`" + (f" ({defect.file.removeprefix(DEPENDENCY_PREFIX)})" if defect.file else "")
        for defect in defects[:MAX_LISTED_DEFECTS]
    )
    omitted_count = len(defects) - MAX_LISTED_DEFECTS
    return ", ".join(listed) + (f" and {omitted_count} more" if omitted_count > 0 else "")


def _format_term_pair(actual: str, expected: str) -> list[str]:
    terms = {"  found   ": actual, "  wanted  ": expected}
    return [label + term.replace("\n", "\n" + " " * len(label)) for label, term in terms.items()]
