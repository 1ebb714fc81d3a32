"""Properties of the gate on generated Lean modules."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from leanscaffold.api.check import check_analysis
from leanscaffold.gate.baseline import encode_baseline, parse_baseline
from leanscaffold.gate.inputs import CheckOptions, load_gate_inputs
from leanscaffold.model.report import Analysis
from leanscaffold.progress import Progress
from leanscaffold.status.report_builder import ReportBuilder
from tests.gate.workspace import BASELINE_FILE, POLICY_FILE
from tests.status.generated import generate_lemmas, make_facts_and_texts
from tests.support import write_files

HYPOTHESIS_SETTINGS = settings(derandomize=True, deadline=None, max_examples=30)


def run_gate(root, lemmas, **options):
    facts, texts = make_facts_and_texts(lemmas)
    write_files(root, {**texts, POLICY_FILE: 'lock = ["t0"]\n'})
    inputs = load_gate_inputs(root, CheckOptions(**options), Progress())
    builder = ReportBuilder(facts, texts, inputs.policy)
    return check_analysis(inputs, Analysis(root, builder.build_report(), texts, builder.build_locks()), Progress())


@HYPOTHESIS_SETTINGS
@given(generate_lemmas())
def test_baseline_round_trips_and_unchanged_workspace_has_no_finding(lemmas):
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        assert run_gate(root, lemmas, update=True).passed
        data = (root / BASELINE_FILE).read_bytes()
        assert encode_baseline(parse_baseline(data)) == data
        assert run_gate(root, lemmas).findings == ()
        run_gate(root, lemmas, update=True)
        assert (root / BASELINE_FILE).read_bytes() == data


@HYPOTHESIS_SETTINGS
@given(generate_lemmas(), st.data())
def test_new_sorry_is_one_regression_exactly_if_the_lemma_was_proved(lemmas, data):
    index = data.draw(st.integers(0, len(lemmas) - 1))
    edited = [*lemmas[:index], (lemmas[index][0], True), *lemmas[index + 1 :]]
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        run_gate(root, lemmas, update=True)
        statuses = {
            entry.name: entry.status for entry in parse_baseline((root / BASELINE_FILE).read_bytes()).declarations
        }
        expected = [("regression", index + 1)] if statuses[f"t{index}"] == "proved" else []
        assert [(finding.rule, finding.line) for finding in run_gate(root, edited).findings] == expected
