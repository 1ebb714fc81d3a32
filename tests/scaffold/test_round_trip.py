"""Each file that `init` writes parses as the item that it was generated from."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from leanscaffold.model.sources import Item
from leanscaffold.progress import Progress
from leanscaffold.scaffold.items import render_item
from leanscaffold.sources.api_rows import read_submission
from leanscaffold.sources.read import read_sources
from leanscaffold.syntax.metadata import read_header_comment
from tests.scaffold.runs import filter_changed_files, read_workspace_files, run_init, save_sources
from tests.sources.samples import SAMPLE_MISSIONS, SAMPLE_PAGES
from tests.support import write_files

FRAGMENTS = [
    *["word", "é", "∀ε>0", "$x_1$", "-/", "/-", "--", "{{ x }}", "\\", '"', "«", "@ada", "👩‍🔬", "sorry", "import X"],
    *["source:", "name : x", "-- Prove2me | Theorems.Thm_x", "Prove2me | x", "placeholder: yes", "(disprove)"],
    *[" ", " ", "   ", "\t", "\n", "\n", "\n\n", "\r\n", "\r", "\xa0", "\u2028", "\x0c", "\x85"],
]
PREAMBLES = [
    "",
    "import Mathlib",
    "module\npublic import Init",
    "-- title: user title\nopen Nat",
    "/- a -/\n\nimport A.B",
]


PROSE_STRATEGY = st.lists(st.sampled_from(FRAGMENTS), max_size=7).map("".join)


@st.composite
def generate_api_item(draw, number):
    fields = ("natural_language_statement", "source", "theorem_title", "created_at")
    api_item = {field: draw(PROSE_STRATEGY) for field in fields} | {
        "tags": [draw(PROSE_STRATEGY), draw(PROSE_STRATEGY)],
        "theorem_id": f"id-{number}",
    }
    api_item["status"] = draw(st.sampled_from(["Open", "Proved", None]))
    api_item["created_by_username"] = draw(st.sampled_from(["ada", None]))
    preamble = draw(st.sampled_from(PREAMBLES))
    if draw(st.booleans()):
        return api_item | {"definition_name": f"D{number}", "definition": f"{preamble}\ndef d := 1  \n"}
    name = draw(st.sampled_from(["t", "Ns.t", "A.B_c.t", "Ns.ε'"])) + str(number)
    statement = f"/-- é -/\r\ntheorem {name} :\n  1 = 1 := by sorry"
    return api_item | {"theorem_name": name, "preamble": preamble, "formal_statement": statement}


def read_items(*sources):
    items = read_sources([str(source) for source in sources], Progress()).items
    return {item.file: replace(item, origin="", line=1) for item in items}


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(api_items=st.tuples(*map(generate_api_item, range(8))))
def test_generated_items_round_trip(tmp_path_factory, api_items):
    root, text = tmp_path_factory.mktemp("round-trip") / "workspace", json.dumps(api_items)
    run_init(root, text)
    expected = read_items(*save_sources(root, [text]))
    assert len(expected) == len(api_items)
    assert read_items(root) == expected
    assert filter_changed_files(run_init(root, text)) == {}


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    fields=st.dictionaries(st.sampled_from(["status", "username", "accepted_at", "id"]), PROSE_STRATEGY),
    prefix=PROSE_STRATEGY,
)
def test_submission_has_header_for_any_content(fields, prefix):
    target = Item(kind="theorem", name="A.b", code="")
    solution = read_submission(fields, f"{prefix}\ntheorem solution : True := trivial", target, 1, "the API")
    text = render_item(solution)
    assert text.startswith("-- Prove2me | solution 1 for A.b\n")
    assert text[read_header_comment(text).end :] == f"\n{solution.code}"


def test_pages_round_trip(root):
    run_init(root, *SAMPLE_PAGES.values())
    assert read_items(root) == read_items(*save_sources(root, SAMPLE_PAGES.values()))


def test_concatenated_workspace_files_round_trip(root, tmp_path):
    run_init(root, SAMPLE_PAGES["all_fields"], *SAMPLE_MISSIONS.values())
    lean_files = {name: data for name, data in read_workspace_files(root).items() if name.endswith(".lean")}
    write_files(tmp_path, {"joined.txt": b"".join(lean_files.values())})
    run_init(tmp_path / "copy", (tmp_path / "joined.txt").read_text())
    assert {
        name: data for name, data in read_workspace_files(tmp_path / "copy").items() if name.endswith(".lean")
    } == lean_files
