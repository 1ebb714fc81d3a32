"""The replies of the Lean programs in `templates/rewrite/`. Lines start at 1 and columns at 0."""

import msgspec


class LeanError(msgspec.Struct, frozen=True):
    line: int
    text: str


class Reply(msgspec.Struct, frozen=True):
    errors: tuple[LeanError, ...]


class Dependencies(msgspec.Struct, frozen=True):
    constants: tuple[str, ...]  # those that the text declares
    modules: tuple[str, ...]  # those of the imported constants, among the modules in the request


class CommandDependencies(Dependencies, frozen=True):
    position: tuple[int, int]


class ConstantDependencies(Dependencies, frozen=True):
    name: str
    command: int  # the index of the command that declares it
    is_auxiliary: bool  # Lean generates it on demand
    is_axiom: bool


class DependencyReply(Reply, frozen=True):
    commands: tuple[CommandDependencies, ...]
    constants: tuple[ConstantDependencies, ...]


class ProofGoal(msgspec.Struct, frozen=True):
    """One goal that a sorry closes. It has either an `error` or a `signature`."""

    position: tuple[int, int]
    is_tactic: bool
    error: str | None = None
    same_file_constants: tuple[str, ...] = ()  # the constants of the text that it mentions, which cause `error`
    signature: str = ""  # what follows the name of its theorem
    scope_commands: tuple[str, ...] = ()  # the commands that `signature` needs
    arguments: tuple[str, ...] = ()  # the hypotheses to apply its theorem to
    rename_i_arguments: tuple[str, ...] = ()  # the arguments of `rename_i` that make `arguments` accessible
    modules: tuple[str, ...] = ()  # those of the imported constants in `signature`


class GoalReply(Reply, frozen=True):
    goals: tuple[ProofGoal, ...]
