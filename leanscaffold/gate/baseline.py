"""`proof-status.json`, the committed record of what is proved and locked. Every later release must parse it."""

import re
from collections import Counter
from collections.abc import Iterable
from copy import replace
from operator import attrgetter
from typing import Annotated, Literal

import msgspec

from leanscaffold.errors import InputError
from leanscaffold.layout import BASELINE_FILE
from leanscaffold.model.policy import Policy
from leanscaffold.model.report import State, Status, Verdict
from leanscaffold.util.files import decode_text

SCHEMA_VERSION = 1
PROVED_OR_DISPROVED = ("proved", "disproved")
_RESTORE_HINT = "Restore it from git, or delete it if it was never committed; then run `leanscaffold check --update`."
_UNIQUE_KEYS = {
    "targets": attrgetter("name"),
    "solutions": attrgetter("file"),
    "locks": attrgetter("name", "file"),
    "declarations": attrgetter("name", "file"),
}


class BaselineEntry(msgspec.Struct, frozen=True, order=True, omit_defaults=True, gc=False):
    """One line of the baseline."""


class TargetEntry(BaselineEntry, frozen=True):
    name: str
    file: str
    state: State


class SolutionEntry(BaselineEntry, frozen=True):
    file: str
    target: str
    verdict: Verdict  # never `refused` (valid, but against Prove2Me's submission rules): only the kernel counts here


class DeclarationEntry(BaselineEntry, frozen=True):
    file: str
    name: str
    status: Status
    axioms: tuple[str, ...] = ()  # those that the policy does not allow
    # The sorry tokens in a proved declaration, as in an unused branch of `first`.
    sorry_count: int = msgspec.field(default=0, name="sorries")
    anonymous_instance_hash: str = msgspec.field(
        default="", name="handle"
    )  # identifies it, if it is an anonymous instance
    required: bool = False  # the policy requires it, and `lint` can find it in the text
    kind: str = ""  # its keyword, with `theorem` for `lemma`; release 0.1.0 recorded none
    # Of the tokens of its binders and type; empty if it was generated.
    signature_hash: str = msgspec.field(default="", name="signature")

    @property
    def name_or_instance_hash(self) -> str:
        return self.anonymous_instance_hash or self.name


class LockEntry(BaselineEntry, frozen=True):
    name: str
    file: str
    combined_hash: str = msgspec.field(name="digest")  # of the elaborated statement and its workspace definitions
    statement_hash: str = msgspec.field(name="statement")  # of the elaborated statement alone
    token_hash: str = msgspec.field(default="", name="text")  # for `lint`; empty if generated
    anonymous_instance_hash: str = msgspec.field(default="", name="handle")
    # Of the definitions that it uses from dependencies; release 0.1.0 recorded none.
    dependency_hash: str = msgspec.field(default="", name="dependencies")

    @property
    def name_or_instance_hash(self) -> str:
        return self.anonymous_instance_hash or self.name


class DefinitionEntry(BaselineEntry, frozen=True):
    """A definition that a locked statement uses. It has one entry, however many statements use it."""

    name: str
    file: str
    combined_hash: str = msgspec.field(name="digest")  # of its elaborated type and body
    first_dependent: str = msgspec.field(name="under")  # the first of those statements
    token_hash: str = msgspec.field(default="", name="text")
    anonymous_instance_hash: str = msgspec.field(default="", name="handle")

    @property
    def name_or_instance_hash(self) -> str:
        return self.anonymous_instance_hash or self.name


class Approval(BaselineEntry, frozen=True):
    """Permission for one name to change from the state `old` to the state `new`."""

    name: str
    file: str
    rule: str
    old: str
    new: str
    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]
    cause: str = ""  # the name of the root cause, if that differs from `name`


class Baseline(msgspec.Struct, frozen=True, kw_only=True):
    schema: Literal[1] = 1
    pins: frozendict[str, str]  # the toolchain, and the source of each dependency
    policy: Policy  # without `drafts`, which are the targets that have no lock
    approvals: tuple[Approval, ...]
    targets: tuple[TargetEntry, ...]
    solutions: tuple[SolutionEntry, ...]
    locks: tuple[LockEntry, ...]
    definitions: tuple[DefinitionEntry, ...]
    declarations: tuple[DeclarationEntry, ...]

    @property
    def locks_and_definitions(self) -> tuple[LockEntry | DefinitionEntry, ...]:
        """The locked statements, and the definitions that they use."""
        return (*self.locks, *self.definitions)

    def apply_policy(self, policy: Policy) -> Baseline:
        """Return the part of the baseline that `policy` still protects."""
        targets = tuple(target for target in self.targets if not policy.is_ignored(target.file))
        locked_names = get_locked_names(policy, (target.name for target in targets))
        return replace(
            self,
            targets=targets,
            locks=tuple(lock for lock in self.locks if lock.name in locked_names),
            declarations=tuple(entry for entry in self.declarations if not policy.is_ignored(entry.file)),
        )


class _VersionHeader(msgspec.Struct):
    schema: int


def get_locked_names(policy: Policy, target_names: Iterable[str]) -> set[str]:
    return set(target_names).difference(policy.unlocked_targets).union(policy.non_target_locked_names)


def parse_baseline(data: bytes, file: str = BASELINE_FILE) -> Baseline:
    """Parse and validate `data`. Errors name `file`."""
    text = decode_text(data, file)
    try:
        baseline = msgspec.json.decode(text, type=Baseline)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _make_parse_error(text, file, error) from error
    for section, get_key in _UNIQUE_KEYS.items():
        entries = getattr(baseline, section)
        if len(set(map(get_key, entries))) < len(entries):
            duplicate = Counter(map(get_key, entries)).most_common(1)[0][0]
            message = f"the baseline is damaged: `{section}` lists {duplicate!r} twice"
            raise InputError(message, file=file, hint=_RESTORE_HINT)
    return baseline


def _make_parse_error(text: str, file: str, error: Exception) -> InputError:
    if (conflict_offset := text.find("\n<<<<<<<")) >= 0:
        hint = "Keep the approvals of both sides and the other lines of either; run `leanscaffold check --update`."
        line = text.count("\n", 0, conflict_offset) + 2
        return InputError("the baseline has a merge conflict", file=file, line=line, hint=hint)
    if _read_schema_version(text) > SCHEMA_VERSION:
        return InputError("a newer release wrote this baseline", file=file, hint="Upgrade leanscaffold.")
    byte_offset = re.search(r"\(byte (\d+)\)", str(error))
    error_line = text.encode().count(b"\n", 0, int(byte_offset[1])) + 1 if byte_offset else None
    return InputError(f"the baseline is damaged: {error}", file=file, line=error_line, hint=_RESTORE_HINT)


def _read_schema_version(text: str) -> int:
    try:
        return msgspec.json.decode(text, type=_VersionHeader).schema
    except msgspec.DecodeError, RecursionError:
        return 0


def encode_json_line(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, order="deterministic"), indent=0)


def encode_baseline(baseline: Baseline) -> bytes:
    """Serialize `baseline`. Each comma has its own line, because git reports a conflict for adjacent changed lines."""

    def encode_section(value: object) -> bytes:
        if isinstance(value, tuple):
            return b"[" + b"\n,".join(b"\n" + encode_json_line(entry) for entry in sorted(value)) + b"\n]"
        if isinstance(value, frozendict):
            lines = (encode_json_line({key: value[key]})[1:-1] for key in sorted(value))
            return b"{" + b"\n,".join(b"\n" + line for line in lines) + b"\n}"
        return encode_json_line(value)

    sections = msgspec.structs.asdict(baseline).items()
    return (
        b"{\n"
        + b",\n".join(encode_json_line(key) + b": " + encode_section(value) for key, value in sections)
        + b"\n}\n"
    )
