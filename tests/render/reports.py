"""Build reports directly, so that renderers are tested on every state without Lean."""

from itertools import pairwise

from leanscaffold.layout import get_item_file
from leanscaffold.model.report import (
    Declaration,
    Leaf,
    Message,
    Mission,
    Notice,
    Ref,
    Report,
    Solution,
    Sorry,
    Target,
    Toolchain,
)
from leanscaffold.status.summary import build_summary
from tests.support import TOOLCHAIN

MARKUP_TEXT = (
    '</script></template><img src=x onerror="document.title=1"><script>document.title=1</script>'
    " [link](javascript:x) ![picture](picture.png) `|` \\ \x1b[2J \u202e &amp; @name"
)


def make_report(declarations=(), targets=(), solutions=(), *, replayed=True, **fields):
    return Report(
        toolchain=Toolchain(TOOLCHAIN, TOOLCHAIN),
        mathlib=None,
        replayed=replayed,
        summary=build_summary(declarations, targets, solutions),
        declarations=tuple(declarations),
        targets=tuple(targets),
        solutions=tuple(solutions),
        **fields,
    )


def make_theorem(name, status="proved", file="Demo.lean", line=1, **fields):
    return Declaration(name, "theorem", file, line, status, **fields)


def make_target(name, state="open", **fields):
    return Target(name, get_item_file("theorem", name), 1, state, **fields)


def make_solution(name, verdict, **fields):
    return Solution(get_item_file("solution", name), name, verdict, **fields)


def make_report_with_stubs(targets, solutions=(), declarations=(), **fields):
    """Build a report in which each target has a stub with a `sorry`, as on the platform."""
    stubs = [make_theorem(target.name, "sorry", target.file, target.line) for target in targets]
    return make_report([*declarations, *stubs], targets, solutions, **fields)


def make_missions_report(**fields):
    """Build a report with two missions and one other target, covering every state."""
    sums, parity = {"mission": "Sums of powers"}, {"mission": "Parity"}
    return make_report_with_stubs(
        [
            make_target("Parity.main", "unstated", role="goal", **parity),
            make_target("Parity.odd_square", "disproved", role="milestone", **parity),
            make_target("Sums.cubes", role="milestone", title="The sum of $k^3$", **sums),
            make_target("Sums.gauss", "proved", role="milestone", **sums),
            make_target("Sums.main", "sketch", waiting_on=("Sums.cubes",), role="goal", title="Nicomachus", **sums),
            make_target("no_mission", "error", reason="its file does not build"),
        ],
        [
            make_solution("Parity.odd_square", "accepted", disproof=True),
            make_solution(
                "Sums.cubes", "wrong-statement", reason="it has another type\n  expected: n ≤ m\n  actual:   n < m"
            ),
            make_solution("Sums.gauss", "accepted"),
            # `children` has the targets that a solution imports.
            make_solution("Sums.main", "sketch", children=("Sums.cubes", "Sums.gauss")),
        ],
        [make_theorem("Sums.helper", file="Definitions/Def_sums.lean", line=2, axioms=("propext",))],
        missions=(
            Mission("Sums of powers", "Sums.main", ("Sums.main", "Sums.gauss", "Sums.cubes")),
            Mission("Parity", "Parity.main", ("Parity.main", "Parity.odd_square")),
        ),
        # `frontier` has the targets to prove next, each as a `Leaf` with the number of sketched targets that depend on
        # it.
        frontier=(Leaf("Sums.cubes", 1),),
        errors=(Message("Theorems/Thm_no_mission.lean", 1, 16, "Unknown identifier `oops`"),),
        **fields,
    )


MISSION_SOURCES = {
    "Theorems/Thm_Sums_main.lean": (
        "-- Prove2me | Theorems.Thm_Sums_main\n-- statement:\n"
        "--   The cubes sum to a **square**: $$\\sum_k k^3 = \\Big(\\sum_k k\\Big)^2.$$ Compare $\\nosuchmacro x$.\n\n"
        "/-- The prose wins over this. -/\ntheorem Sums.main (n : Nat) : cubes n = total n ^ 2 := by\n  sorry\n"
    ),
    "Definitions/Def_sums.lean": "/-- Zero is *least*. -/\ntheorem Sums.helper (n : Nat) : 0 ≤ n := Nat.zero_le n\n",
}


def make_all_statuses_report(**fields):
    """Build the report of a plain Lake project, covering every status."""
    in_base_module = {"file": "Demo/Base.lean"}
    # `rests_on` has the direct dependencies that are not `proved`.
    return make_report(
        [
            make_theorem("done", line=1, axioms=("propext",), **in_base_module),
            make_theorem("has_sorry", "sorry", line=2, **in_base_module),
            make_theorem("broken", "error", line=3, reason="Type mismatch", **in_base_module),
            make_theorem(
                "direct_dependent",
                "depends-on-sorry",
                blocked_by=("has_sorry",),
                rests_on=(Ref("Demo/Base.lean", "has_sorry"),),
            ),
            make_theorem(
                "indirect_dependent",
                "depends-on-sorry",
                line=2,
                blocked_by=("dependency_sorry", "has_sorry"),
                rests_on=(Ref("Demo.lean", "direct_dependent"), Ref("package:Other.Module", "dependency_sorry")),
            ),
            make_theorem("uses_axiom", "axiom", line=3, axioms=("disallowed_axiom", "propext")),
            make_theorem("unsafe_def", "unsafe", line=4),
            make_theorem("after_exit", "unchecked", line=6, reason="it stands after #exit"),
        ],
        sorries=(Sorry("Demo/Base.lean", 2, 20, "has_sorry"), Sorry("Demo/Base.lean", 9, 20, None)),
        errors=(Message("Demo/Base.lean", 3, 0, "Type mismatch"),),
        **fields,
    )


def make_wrong_solution_report():
    """Build a report whose `solution` is a proved theorem with the wrong statement."""
    wrong_solution = make_solution("a", "wrong-statement", reason="it has another type")
    return make_report_with_stubs(
        [make_target("a")], [wrong_solution], [make_theorem("solution", file=wrong_solution.file)]
    )


def make_chain_report(length, **fields):
    """Build a report in which each target is reduced to the next, and the last is open."""
    names = [f"Chain.step_{i}" for i in range(length)]
    edges = list(pairwise(names))
    return make_report_with_stubs(
        [*(make_target(name, "sketch", waiting_on=(child,)) for name, child in edges), make_target(names[-1])],
        [make_solution(name, "sketch", children=(child,)) for name, child in edges],
        frontier=(Leaf(names[-1], length - 1),),
        **fields,
    )


def make_special_characters_report():
    """Return a report with `MARKUP_TEXT` in every user-supplied field, and its sources."""
    name, file = f"«{MARKUP_TEXT}»", f"Theorems/{MARKUP_TEXT}.lean"
    text_fields = dict.fromkeys(("reason", "title", "mission", "platform_status"), MARKUP_TEXT)
    informal_statement = (
        f"{MARKUP_TEXT} $\\href{{javascript:x}}{{y}}$ $\\text{{<b>}}$ $\\eqref{{a}}$ <https://example.invalid>"
    )
    report = make_report_with_stubs(
        [
            Target(name, file, 6, "sketch", ("leaf",), role="goal", url="javascript:x", **text_fields),
            make_target("leaf"),
        ],
        [Solution(f"javascript:{MARKUP_TEXT}", name, "sketch", MARKUP_TEXT, children=("leaf",))],
        [make_theorem(MARKUP_TEXT, "axiom", MARKUP_TEXT, axioms=(MARKUP_TEXT,))],
        missions=(Mission(MARKUP_TEXT, name, (name, "leaf")),),
        frontier=(Leaf("leaf", 1),),
        errors=(Message(file, 1, 0, MARKUP_TEXT),),
        notices=(Notice("unused-import", file, 1, MARKUP_TEXT),),
    )
    return report, {
        file: f"-- Prove2me | x\n-- statement:\n--   {informal_statement}\n\n\ntheorem {name} : True := sorry\n"
    }
