"""Facts and sources of generated Lean modules, for property tests that run without Lean."""

from hypothesis import strategies as st

from leanscaffold.model.facts import CanonicalForm, ConstantFacts, Facts, ModuleFacts, SorryLocation
from leanscaffold.model.policy import Policy
from leanscaffold.status.report_builder import ReportBuilder

MODULE, FILE = "Demo", "Demo.lean"


@st.composite
def generate_lemmas(draw, max_size=12):
    """Draw a list of lemmas. Each is a pair: the indexes of the earlier lemmas that it uses, and a sorry flag."""
    return [
        (draw(st.frozensets(st.integers(0, index - 1), max_size=3)) if index else frozenset(), draw(st.booleans()))
        for index in range(draw(st.integers(1, max_size)))
    ]


def make_facts_and_texts(lemmas):
    """Return the facts and the texts of a module that declares `lemmas` as `t0`, `t1` and so on."""
    lines, constants = [], []
    for index, (uses, has_sorry) in enumerate(lemmas):
        line = f"theorem t{index} : {index} = {index} := {'sorry' if has_sorry else 'rfl'}"
        lines.append(line + "\n")
        constants.append(
            ConstantFacts(
                name=f"t{index}",
                kind="theorem",
                local_constant_indexes=tuple(sorted(uses)),
                span=((index + 1, 0), (index + 1, len(line)), (index + 1, len("theorem "))),
                sorries=(SorryLocation(),) if has_sorry else (),
                canonical_form=CanonicalForm(str(index)),
            )
        )
    facts = Facts(
        pinned_toolchain=None,
        lean_version="4.33.0",
        mathlib_commit=None,
        replayed=True,
        files={MODULE: FILE},
        modules={MODULE: ModuleFacts(constants=tuple(constants), built=True)},
        target_module_by_solution={},
        comparisons={},
        reported_modules=frozenset([MODULE]),
    )
    return facts, {FILE: "".join(lines)}


def build_report(lemmas):
    return ReportBuilder(*make_facts_and_texts(lemmas), Policy()).build_report()
