"""The settings of `leanscaffold.toml`."""

import re
from fnmatch import translate
from functools import cache

import msgspec


class Policy(msgspec.Struct, frozen=True, rename="kebab", omit_defaults=True):
    allowed_axioms: tuple[str, ...] = ("propext", "Classical.choice", "Quot.sound")
    require: tuple[str, ...] = ()  # names that must be proved
    extra_locked_names: tuple[str, ...] = msgspec.field(default=(), name="lock")  # locked like the targets
    unlocked_targets: tuple[str, ...] = msgspec.field(default=(), name="drafts")
    ignore: tuple[str, ...] = ()  # glob patterns of files and directories
    # Whether progress that the baseline lacks fails `check`.
    require_current_baseline: bool = msgspec.field(default=True, name="require-update")
    checkers: tuple[str, ...] = ()  # the command lines of additional independent kernel checkers
    target_by_solution_file: frozendict[str, str] = msgspec.field(default=frozendict(), name="solutions")

    @property
    def non_target_locked_names(self) -> frozenset[str]:
        """The names outside `Theorems/` that need a lock. With any, the terms of all modules must be hashed."""
        return frozenset(self.require).difference(self.unlocked_targets).union(self.extra_locked_names)

    def is_ignored(self, file: str) -> bool:
        """Return whether `file`, or a directory that contains it, matches a pattern of `ignore`."""
        return bool(self.ignore and _compile_patterns(self.ignore).match(file))


def normalize_policy_path(path: str) -> str:
    """Convert a `path` from the policy file to the form that reports use."""
    return path.replace("\\", "/").removeprefix("./").strip("/")


@cache
def _compile_patterns(ignore: tuple[str, ...]) -> re.Pattern[str]:
    patterns = map(normalize_policy_path, ignore)
    return re.compile("|".join(translate(pattern + suffix) for pattern in patterns for suffix in ("", "/*")))
