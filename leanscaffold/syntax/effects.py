"""Conservative tests, on text alone, of what a Lean file can do while it is elaborated."""

import re
from enum import Flag, auto
from functools import reduce
from operator import or_

from leanscaffold.syntax.masking import mask_non_code

_METAPROGRAM_PATTERN = (
    r"#eval|\brun_(?:cmd|elab|meta|tac|conv)\b|\b\w*(?:elab|elab_rules|initialize|simproc|simproc_decl)\b"
    r"|\beval(?:%|_expr)|\b(?:Core|Meta|Tactic|Simp|\w*Elab)M\b|\b(?:Command|Term)Elab\b|\bunsafe(?:Base|E)?IO\b"
    r"|\b(?:NormNumExt|PositivityExt|RuleTac|Simproc|DSimproc)\b"
)
# A test checks that this matches every I/O function of Lean that takes or returns a path.
_IO_PATTERN = (
    r"\b(?:FS|FilePath|Process|extern|unsafe(?:Base|E)?IO|IO\.(?:getEnv|rand)|getStdin|getRandomBytes|Std\.Async|UV"
    r"|read(?:Bin)?File|(?:read|is|walk|app|current|get[A-Z]\w*)Dir|pathExists|setAccessRights|realPathNormalized"
    r"|(?:app|getLeanHBc|findWorker|determineLake)Path|find(?:O?Lean|Sysroot|\w*WithExt|Imports\w*)|testParseFile"
    r"|(?:read|save)ModuleData\w*|writeModule|CompactedRegion|ModuleSetup|runLakeSetupFile|runFrontend|processHeader\w*"
    r"|loadPlugin|TZdb|unpickle|withUnpickle|getAllFiles|formatLinterResults)\b"
    r"|[sS]earchPath|[iI]mportModules|[mM]oduleNameOfFileName|Dynlib|Ilean|LRATProof"
)
# These need no metaprogram to read a file.
_FILE_READ_PATTERN = r"\b(?:include_str|include_bytes|bv_check)\b|\bbv_decide\?"
_DECLARATION_API_PATTERN = r"\b(?:addDecl\w*|addAndCompile|setEnv|(?:thm|defn|opaque|induct|axiom)Decl)\b"
_NATIVE_CODE_PATTERN = r"\b(?:unsafe|implemented_by|extern|macro|macro_rules)\b"
# Other ways to run code or write a file: a tactic or a delaborator by attribute, compiled code, or an option.
_INDIRECT_CODE_PATTERN = (
    r"\b(?:Lean|Qq|IO|EIO|BaseIO|System|meta|tactic|native\w*|ofReduce\w+|reduceBool|reduceNat|bv_\w+|\w*unexpander"
    r"|\w*delab\w*|\w+_parser|register_\w+|declare_\w+|weak|sat\.\w+|profiler|leansearch\w*|loogle)\b"
    r"|#(?!(?:check|print|synth|align)\b)(?:guard|reduce|exit|search|help|html|widget|find|time|lint|\w+_\w+)"
)


class ElaborationEffect(Flag):
    METAPROGRAM = auto()  # it runs or defines code with access to the elaborator
    IO = auto()  # it mentions a function that reads files or starts programs
    FILE_READ = auto()  # it uses syntax that reads a file
    DECLARATION_API = auto()  # it mentions a function that adds declarations
    NATIVE_CODE = auto()  # it has macros or unsafe code, through which a function can run during elaboration
    INITIALIZER = auto()  # importing it runs code


NO_EFFECT = ElaborationEffect(0)
_PATTERNS = {
    ElaborationEffect.METAPROGRAM: re.compile(_METAPROGRAM_PATTERN),
    ElaborationEffect.IO: re.compile(_IO_PATTERN),
    ElaborationEffect.FILE_READ: re.compile(_FILE_READ_PATTERN),
    ElaborationEffect.DECLARATION_API: re.compile(_DECLARATION_API_PATTERN),
    ElaborationEffect.NATIVE_CODE: re.compile(_NATIVE_CODE_PATTERN),
    ElaborationEffect.INITIALIZER: re.compile(r"initialize\b|\bregister_\w+|\b(?:builtin_)?init\b"),
}
_TOKEN = re.compile(r"[\w.#%?]+")  # each match of `_PATTERNS` is inside one token
_MULTI_TOKEN_PATTERNS = {
    # An attribute can register a tactic, a linter or a parser whose type the text never names.
    ElaborationEffect.METAPROGRAM: re.compile(r"(?:@|attribute\s*)\[[^\]]{0,500}?\b(?:tactic|env_linter|\w+_parser)\b"),
    ElaborationEffect.IO: re.compile(r"open(?:\s*[ \t][\w.]++){0,50}?\s+IO\b"),  # `getEnv` can then be `IO.getEnv`
}


def find_effects(text: str) -> ElaborationEffect:
    """Return the effects that the code of `text` mentions, outside comments."""
    masked_code = mask_non_code(text)
    distinct_tokens = " ".join(set(_TOKEN.findall(masked_code)))  # about a fifth of the text
    effects = [effect for effect, pattern in _PATTERNS.items() if pattern.search(distinct_tokens)]
    effects += [effect for effect, pattern in _MULTI_TOKEN_PATTERNS.items() if pattern.search(masked_code)]
    return reduce(or_, effects, NO_EFFECT)


def may_read_files(effects: ElaborationEffect) -> bool:
    """Return whether a module may read files. `effects` are its own and those of the modules that it imports."""
    runs_code = effects & (ElaborationEffect.METAPROGRAM | ElaborationEffect.NATIVE_CODE)
    return ElaborationEffect.FILE_READ in effects or bool(ElaborationEffect.IO in effects and runs_code)


def find_executable_token(text: str) -> str | None:
    """Return a token through which the author of `text` could run code, or None if there is none.

    Notation can make Lean read as code what looks like a comment here, so after any notation comments count too.
    """
    masked_code = mask_non_code(text)
    if notation := re.search(r"\b(?:notation\d?|infix[lr]?|prefix|postfix|syntax)\b|![\s]*\"", masked_code):
        masked_code = masked_code[: notation.start()] + text[notation.start() :]
    match = re.search(
        "|".join((_METAPROGRAM_PATTERN, _FILE_READ_PATTERN, _NATIVE_CODE_PATTERN, _INDIRECT_CODE_PATTERN)), masked_code
    )
    return match and match[0]
