"""Resolve a name to a target, and read that target's file."""

from dataclasses import dataclass
from pathlib import Path

from leanscaffold.errors import InputError
from leanscaffold.layout import get_file_slug, get_item_file, list_theorem_slugs, make_slug
from leanscaffold.model.outline import Command, Declaration, Outline
from leanscaffold.syntax.item_code import THEOREM_KEYWORDS, normalize_newlines
from leanscaffold.syntax.metadata import read_metadata
from leanscaffold.syntax.outline import read_outline
from leanscaffold.util.files import decode_text
from leanscaffold.util.text import format_name_list, suggest_names

MAX_TARGET_BYTES = 2**20  # as on Prove2Me
MAX_SCOPE_COMMANDS = 1000
MAX_VARIABLES_LENGTH = 20_000
VARIABLE_KEYWORDS = ("variable", "include", "omit")


@dataclass(frozen=True)
class SolutionTarget:
    name: str
    file: str
    text: str
    outline: Outline
    theorem: Declaration


def _check_scope_limits(scope: list[Command], file: str, line: int) -> None:
    if len(scope) > MAX_SCOPE_COMMANDS:
        exceeded_limit = f"{MAX_SCOPE_COMMANDS:,} commands such as `open` and `namespace`"
    elif sum(c.end - c.start for c in scope if c.keyword in VARIABLE_KEYWORDS) > MAX_VARIABLES_LENGTH:
        exceeded_limit = f"{MAX_VARIABLES_LENGTH:,} characters of section variables"
    else:
        return
    raise InputError(f"more than the limit of {exceeded_limit} are in effect here", file=file, line=line)


def _read_target(root: Path, file_slug: str) -> SolutionTarget:
    file = get_item_file("theorem", file_slug)
    if (root / file).stat().st_size > MAX_TARGET_BYTES:
        raise InputError(f"this is larger than the limit of {MAX_TARGET_BYTES:,} bytes for a target", file=file)
    text = normalize_newlines(decode_text((root / file).read_bytes(), file))
    if read_metadata(text).placeholder:
        hint = "Give its page or export file to `leanscaffold init`."
        raise InputError("this is a placeholder, with no statement to solve", file=file, hint=hint)
    outline = read_outline(text)
    for theorem in outline.declarations:
        if theorem.name and make_slug(theorem.name) == file_slug and theorem.keyword in THEOREM_KEYWORDS:
            _check_scope_limits(outline.get_scope_commands(theorem), file, theorem.line)
            return SolutionTarget(theorem.name, file, text, outline, theorem)
    hint = "The file of a theorem `A.b` is Theorems/Thm_A_b.lean."
    raise InputError("no theorem here has the name that the file's name gives", file=file, hint=hint)


def _format_target_names(root: Path, slugs: list[str]) -> str:
    def get_name(file_slug: str) -> str:
        try:
            return _read_target(root, file_slug).name
        except InputError:
            return file_slug

    return format_name_list(slugs, format_name=get_name)


def find_target(root: Path, name: str) -> SolutionTarget:
    """Find a target by its full name, slug, file or module, or by a unique suffix of its name."""
    slugs = list_theorem_slugs(root)
    if not slugs:
        hint = "Add a theorem with `leanscaffold init`."
        raise InputError("this workspace has no targets, which are the files Theorems/Thm_*.lean", hint=hint)
    name = name.strip()
    file = "Theorems/" + Path(name).name.removeprefix("Theorems.").removesuffix(".lean") + ".lean"
    for requested_slug in (make_slug(name), get_file_slug("theorem", file)):
        if requested_slug is not None and requested_slug in slugs:
            return _read_target(root, requested_slug)
    suffix_matches = [file_slug for file_slug in slugs if file_slug.endswith("_" + make_slug(name))]
    if len(suffix_matches) > 1:
        raise InputError(
            f"several targets end in `{name}`", hint=f"Name one in full: {_format_target_names(root, suffix_matches)}."
        )
    if suffix_matches and (target := _read_target(root, suffix_matches[0])).name.endswith("." + name):
        return target
    suggestions = suggest_names(make_slug(name), slugs)
    hint = (
        f"The nearest: {_format_target_names(root, suggestions)}."
        if suggestions
        else f"The targets: {_format_target_names(root, slugs)}."
    )
    raise InputError(f"no target is named `{name}`", hint=hint)
