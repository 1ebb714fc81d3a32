"""Reports from recorded probe output of the example workspace, with single facts changed. No Lean runs."""

from copy import replace

import msgspec
import pytest

from leanscaffold.model.facts import Facts
from leanscaffold.model.policy import Policy
from leanscaffold.status.explanation import build_explanation
from leanscaffold.status.report_builder import ReportBuilder
from tests.support import REPOSITORY

PROOF_MODULE, DISPROOF_MODULE, SKETCH_MODULE = (
    f"Solutions.Sol_Stairs_{name}" for name in ("closed_form", "never_square", "nicomachus")
)
DEFINITIONS_MODULE = "Definitions.Def_Stairs_Sums"


class RecordedFacts(msgspec.Struct):
    facts: Facts
    texts: dict[str, str]

    def make_builder(self, **policy):
        return ReportBuilder(self.facts, self.texts, Policy(**policy))

    def build_report(self, **policy):
        return self.make_builder(**policy).build_report()

    def update_module(self, module, **fields):
        modules = {**self.facts.modules, module: replace(self.facts.modules[module], **fields)}
        self.facts = replace(self.facts, modules=modules)

    def update_constant(self, module, name, **fields):
        constants = self.facts.modules[module].constants
        assert name in (constant.name for constant in constants)
        self.update_module(module, constants=tuple(replace(c, **fields) if c.name == name else c for c in constants))

    def update_comparison(self, module, **fields):
        comparisons = {**self.facts.comparisons, module: replace(self.facts.comparisons[module], **fields)}
        self.facts = replace(self.facts, comparisons=comparisons)

    def append_text(self, module, text):
        self.texts[self.facts.files[module]] += text

    def get_solution(self, module):
        return next(entry for entry in self.build_report().solutions if entry.file == self.facts.files[module])

    def get_states(self):
        return {target.name.removeprefix("Stairs."): target.state for target in self.build_report().targets}


@pytest.fixture
def recorded_facts():
    return msgspec.json.decode((REPOSITORY / "tests/fixtures/example-facts.json").read_bytes(), type=RecordedFacts)


def test_recorded_facts_give_expected_states(recorded_facts):
    assert recorded_facts.get_states() == {
        "closed_form": "proved",
        "never_square": "disproved",
        "nicomachus": "sketch",
        "odd_square": "proved",
        "square_step": "open",
    }
    # `frontier` has the open targets to prove next, and `unblocks` counts the sketches that transitively depend on one.
    assert [(leaf.name, leaf.unblocks) for leaf in recorded_facts.build_report().frontier] == [
        ("Stairs.square_step", 1)
    ]


def test_unchecked_constant_makes_solution_unchecked(recorded_facts):
    recorded_facts.update_constant(PROOF_MODULE, "solution", untrusted_reason="a metaprogram added it")
    solution = recorded_facts.get_solution(PROOF_MODULE)
    assert solution.verdict == "unchecked" and "a metaprogram added it" in solution.reason
    assert (recorded_facts.get_states()["closed_form"], recorded_facts.get_states()["odd_square"]) == ("open", "sketch")


def test_unchecked_definition_propagates_its_reason(recorded_facts):
    recorded_facts.update_constant(DEFINITIONS_MODULE, "Stairs.triangle", untrusted_reason="a metaprogram added it")
    report = recorded_facts.build_report()
    dependent = next(entry for entry in report.declarations if entry.name == "Stairs.closed_form")
    assert dependent.status == "unchecked" and "a metaprogram added it" in dependent.reason
    assert recorded_facts.get_states()["closed_form"] == "error"
    assert recorded_facts.get_solution(PROOF_MODULE).verdict == "unchecked"


@pytest.mark.parametrize(
    ("text", "fragment"),
    [('macro "m" : term => `(1)\n', "without `macro`"), (f"--{'x' * 2**20}\n", "split it")],
    ids=["banned token", "size"],
)
def test_refused_solution_still_proves_its_target(recorded_facts, text, fragment):
    states = recorded_facts.get_states()
    recorded_facts.append_text(PROOF_MODULE, text)
    solution = recorded_facts.get_solution(PROOF_MODULE)
    assert solution.verdict == "refused" and fragment in solution.reason
    assert recorded_facts.get_states() == states
    steps = build_explanation(recorded_facts.build_report(), "Stairs.closed_form", ()).steps
    assert [step.status for step in steps] == ["proved", "refused"]


def test_refused_sketch_still_waits_on_its_imported_targets(recorded_facts):
    recorded_facts.update_comparison(SKETCH_MODULE, redeclares_target=True)
    solution = recorded_facts.get_solution(SKETCH_MODULE)
    assert solution.verdict == "refused" and "rename" in solution.reason and "Stairs.square_step" in solution.reason
    assert recorded_facts.get_states()["nicomachus"] == "sketch"


def test_universe_parameters_refuse_only_a_disproof(recorded_facts):
    for module in (PROOF_MODULE, DISPROOF_MODULE):
        recorded_facts.update_comparison(module, polymorphic=True)
    assert [recorded_facts.get_solution(module).verdict for module in (PROOF_MODULE, DISPROOF_MODULE)] == [
        "accepted",
        "refused",
    ]


def test_slow_solution_gets_notice(recorded_facts):
    recorded_facts.update_module(PROOF_MODULE, compile_seconds=280.0)
    recorded_facts.update_module(SKETCH_MODULE, compile_seconds=2.0)
    assert recorded_facts.get_solution(SKETCH_MODULE).compile_seconds == 2.0
    notices = [(notice.rule, notice.file) for notice in recorded_facts.build_report().notices]
    assert notices == [("slow-solution", recorded_facts.facts.files[PROOF_MODULE])]


def test_frontier_omits_target_proved_on_platform(recorded_facts):
    file = "Theorems/Thm_Stairs_square_step.lean"
    recorded_facts.texts[file] = recorded_facts.texts[file].replace("-- position: 3", "-- status  : Proved")
    assert recorded_facts.build_report().frontier == ()
    assert recorded_facts.get_states()["square_step"] == "open"


def test_uncovered_file_gets_notice_unless_ignored(recorded_facts):
    recorded_facts.facts = replace(recorded_facts.facts, files_outside_lake_targets=("Extra.lean", "Scratch/A.lean"))
    notices = recorded_facts.build_report(ignore=("Scratch",)).notices
    assert [(notice.rule, notice.file) for notice in notices] == [("uncovered-file", "Extra.lean")]


def test_sorry_warning_gets_notice_only_without_token_or_declaration(recorded_facts):
    line = recorded_facts.texts[recorded_facts.facts.files[DEFINITIONS_MODULE]].count("\n") + 1
    recorded_facts.append_text(
        DEFINITIONS_MODULE, "example : False := by placeholder_tactic\nexample : False := sorry\n"
    )
    name_position = next(
        c.span[2] for c in recorded_facts.facts.modules[DEFINITIONS_MODULE].constants if c.name == "Stairs.triangle"
    )
    recorded_facts.update_module(DEFINITIONS_MODULE, sorry_warnings=(name_position, (line, 0), (line + 1, 0)))
    assert [(notice.rule, notice.line) for notice in recorded_facts.build_report().notices] == [
        ("anonymous-sorry", line)
    ]


def test_dependency_digest_changes_only_the_dependency_hash(recorded_facts):
    def get_lock():
        return next(
            lock
            for ref, lock in recorded_facts.make_builder().build_locks().items()
            if ref.name == "Stairs.closed_form"
        )

    before = get_lock()
    canonical_form = next(
        c.canonical_form
        for c in recorded_facts.facts.modules[DEFINITIONS_MODULE].constants
        if c.name == "Stairs.triangle"
    )
    recorded_facts.update_constant(
        DEFINITIONS_MODULE, "Stairs.triangle", canonical_form=replace(canonical_form, package_constants_hash="other")
    )
    after = get_lock()
    assert after.dependency_hash != before.dependency_hash
    assert replace(after, dependency_hash=before.dependency_hash) == before
