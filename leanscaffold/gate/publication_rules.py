"""Find the statements and definitions that Prove2Me would not publish."""

from collections.abc import Container, Iterator

from leanscaffold.gate.file_tree import FileTree
from leanscaffold.gate.parsed_file import ParsedFile
from leanscaffold.layout import get_file_slug, get_item_file, get_module_file, make_slug
from leanscaffold.model.findings import Finding, RuleId, make_finding
from leanscaffold.model.outline import Declaration
from leanscaffold.model.policy import Policy
from leanscaffold.syntax.item_code import THEOREM_KEYWORDS
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.metadata import read_metadata

_PLACEHOLDER_SIGNATURE = [":", "(", "sorry", ":", "Prop", ")"]


def find_unpublishable_code(
    tree: FileTree, file: str, policy: Policy, proved_files: Container[str]
) -> Iterator[Finding]:
    """Check the statement or definition in `file`, unless its header shows that it is already published."""
    parsed_file = tree.parse_file(file)
    metadata = read_metadata(parsed_file.text)
    if metadata.platform_status or metadata.placeholder:
        return
    for import_clause in parsed_file.imports if "Theorems" in parsed_file.text else ():
        imported_file = get_module_file(import_clause.module)
        if not get_file_slug("theorem", imported_file) or imported_file in proved_files:
            continue
        if read_metadata(tree.read_text(imported_file)).platform_status != "Proved":
            message = f"it imports `{import_clause.module}`, and the platform allows only imports of proved theorems"
            yield _make_finding(file, import_clause.line, message, "Remove the import, or prove that theorem first.")
    if slug := get_file_slug("theorem", file):
        yield from _check_statement(parsed_file, file, slug, policy, is_proved=file in proved_files)
    else:
        for token in parsed_file.sorry_tokens[:1]:
            message = f"it has `{token.keyword}`, and the platform publishes only sorry-free definitions"
            yield _make_finding(file, token.line, message, "Complete it, or move the claim into a theorem file.")


def _check_statement(
    parsed_file: ParsedFile, file: str, slug: str, policy: Policy, *, is_proved: bool
) -> Iterator[Finding]:
    theorems = [
        syntax for syntax in parsed_file.outline.declarations if syntax.name and syntax.keyword in THEOREM_KEYWORDS
    ]
    target = next((syntax for syntax in theorems if make_slug(syntax.name or "") == slug), None)
    if target is None:
        message = f"no theorem's name gives `{slug}`, and the platform derives the file name from the theorem's"
        expected_file = get_item_file("theorem", theorems[-1].name or "") if theorems else None
        hint = f"Rename the theorem, or the file to {expected_file}." if theorems else "State it with `theorem`."
        yield _make_finding(file, theorems[-1].line if theorems else 1, message, hint)
        return
    if target.name in policy.unlocked_targets and parsed_file.get_signature_tokens(target) == _PLACEHOLDER_SIGNATURE:
        return  # `init` wrote it from mission text, and `status` reports it as `unstated`
    for token in parsed_file.sorry_tokens:
        if not target.signature_end <= token.offset < target.end:
            message = f"it has `{token.keyword}` outside the proof of `{target.name}`"
            yield _make_finding(file, token.line, message, "Complete that statement, definition or lemma.")
            break
    is_proved_inline = is_proved and not parsed_file.get_sorries(target)
    if not is_proved_inline and not _is_proof_by_sorry(parsed_file, target):
        message = f"the platform publishes a statement only if it ends with `:= by sorry`, and `{target.name}` does not"
        yield _make_finding(file, target.line, message, "End it with `:= by sorry`, and put any proof in a solution.")


def _is_proof_by_sorry(parsed_file: ParsedFile, theorem: Declaration) -> bool:
    return mask_non_code(parsed_file.text[theorem.signature_end : theorem.end]).removeprefix(":=").split() == [
        "by",
        "sorry",
    ]


def _make_finding(file: str, line: int, message: str, hint: str) -> Finding:
    return make_finding(RuleId.UNPUBLISHABLE, file, line, message, hint)
