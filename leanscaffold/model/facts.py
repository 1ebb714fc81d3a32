"""Facts: the raw data that Lake and the probe report, from which `status` computes the statuses."""

from typing import Literal

import msgspec

Position = tuple[int, int]  # a line from 1, and a column from 0
ConstantAddress = tuple[str, int]  # a module, and an index into its constants


class FactsStruct(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """The base class of the facts. Their fields never form a reference cycle, so the garbage collector skips them.

    An unknown field is an error: if a key of the probe were ignored, a missing dependency could hide a sorry.
    """


class SorryLocation(FactsStruct, frozen=True):
    """A `sorryAx` in a term."""

    module: str = ""  # where it was written: unfolding a definition copies its sorries
    at: Position | None = None
    synthetic: bool = False  # Lean put it there to recover from an error


class DependencySorry(FactsStruct, frozen=True):
    """A declaration of a dependency that contains a sorry."""

    name: str
    module: str
    line: int | None = None


class CanonicalForm(FactsStruct, frozen=True):
    """A constant's type and, unless it is a proof, its body, serialized without layout or binder names for locks."""

    text: str  # the probe's canonical text, which the probe client replaces with its SHA-256
    referenced_constants: tuple[ConstantAddress | str, ...] = ()  # in `text`; a string names one in a dependency
    # A hash of those that are in dependencies: their modules and definitions, at any depth. Empty if there are none.
    package_constants_hash: str = ""


class TermDependencies(FactsStruct, frozen=True, kw_only=True):
    """The direct dependencies of a term."""

    local_constant_indexes: tuple[int, ...] = ()  # in this module
    imported_constants: tuple[ConstantAddress, ...] = ()  # in other modules of the workspace
    axioms: tuple[str, ...] = ()  # reachable through the constants that it uses from packages
    dependency_sorries: tuple[DependencySorry, ...] = ()  # reachable through the same constants


class ConstantFacts(TermDependencies, frozen=True):
    name: str  # without the private prefix
    kind: Literal["theorem", "def", "opaque", "axiom", "inductive", "kernel-generated"]
    defines_proposition: bool = False  # its type ends in `Prop`
    private: bool = False
    unsafe: bool = False
    internal: bool = False  # it has an internal name, describes syntax, or is an auxiliary of another constant
    span: tuple[Position, Position, Position] | None = None  # its start, its end and the start of its name
    name_prefix_index: int | None = None  # the constant of this module whose name is the longest prefix of this one's
    mutual_block_indexes: tuple[int, ...] = ()
    type_dependencies: TermDependencies | None = None  # of a theorem's type alone; it comes with `canonical_form`
    sorries: tuple[SorryLocation, ...] = ()
    has_sorry_in_type: bool = False
    kernel_error: str | None = None  # why the kernel rejects it
    # "stuck-sort" is an inductive type whose sort does not unfold to `Sort u`; "redeclared-primitive" is a use of a
    # kernel built-in that a `prelude` module declares itself.
    kernel_bug_triggers: tuple[Literal["stuck-sort", "redeclared-primitive"], ...] = ()
    untrusted_reason: str | None = None  # why the kernel's acceptance of it cannot be relied on
    canonical_form: CanonicalForm | None = None


class Diagnostic(FactsStruct, frozen=True):
    """An error message, or the goal at a sorry."""

    at: Position
    text: str


class ModuleFacts(FactsStruct, frozen=True):
    imports: tuple[str, ...] = ()
    constants: tuple[ConstantFacts, ...] = ()
    built: bool = False  # without an error
    errors: tuple[Diagnostic, ...] = ()
    command_positions: tuple[Position, ...] = ()  # the start of each command, if there are errors
    unchecked_reason: str | None = None  # why there are no constants
    may_differ_on_retry: bool = False  # as after a timeout or a crash, so it is not cached
    replayed: bool = False
    has_canonical_forms: bool = False
    sorry_warnings: tuple[Position, ...] = ()  # of Lean's "declaration uses `sorry`", which covers `example` too
    compile_seconds: float | None = None  # the duration of its last compilation


class StatementComparison(FactsStruct, frozen=True):
    """The comparison of the type of a root-level `solution` with that of its target."""

    outcome: Literal["proof", "disproof", "different", "redefined", "absent", "undecided", "interrupted"]
    actual_type: str = ""
    expected_type: str = ""
    actual_subterm: str = ""  # the first subterm at which the two types differ
    expected_subterm: str = ""
    redefined_name: str = ""  # the constant that the solution redefines
    defining_module: str = ""  # of `redefined_name`, for the target
    reason: str = ""  # why it was interrupted
    has_name_conflict: bool = False  # `redefined` may be due to the dependencies loaded for other modules
    redeclares_target: bool = False  # the solution's module declares the target's name with another type
    polymorphic: bool = False  # `solution` has universe parameters


class Facts(FactsStruct, frozen=True):
    pinned_toolchain: str | None
    lean_version: str
    mathlib_commit: str | None
    replayed: bool
    files: dict[str, str]  # by module
    modules: dict[str, ModuleFacts]  # each after those that it imports
    target_module_by_solution: dict[str, str]
    comparisons: dict[str, StatementComparison]  # by the solution's module
    reported_modules: frozenset[str]  # the other modules are their imports and targets
    # Lean files of the workspace that no `lean_lib` or `lean_exe` covers.
    files_outside_lake_targets: tuple[str, ...] = ()

    @property
    def is_cacheable(self) -> bool:
        """Whether no module or comparison was interrupted, so that the facts can be cached."""
        return not any(module.may_differ_on_retry for module in self.modules.values()) and not any(
            comparison.outcome == "interrupted" for comparison in self.comparisons.values()
        )
