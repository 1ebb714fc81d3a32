"""Pasted theorem and definition pages are parsed, and truncated ones are rejected."""

import pytest
from msgspec.structs import replace

from leanscaffold.errors import InputError
from leanscaffold.sources.read import read_text
from leanscaffold.util.files import decode_text
from tests.sources.samples import (
    FILE_TRANSFORMS,
    SAMPLE_MISSIONS,
    SAMPLE_PAGES,
    remove_empty_lines,
    render_as_copied_text,
)

PAGE = SAMPLE_PAGES["all_fields"]


def read_items(text):
    return [replace(item, line=1) for item in read_text(decode_text(text.encode(), "page.txt"), "page.txt").items]


def test_page_fields_are_parsed():
    (item,) = read_items(PAGE)
    assert (item.kind, item.name, item.platform_status) == ("theorem", "Twice.Basic.le_double", "Open")
    assert (item.title, item.author, item.created) == ("Doubling never shrinks a number (2.1)", "ada", "Mar 3, 2026")
    assert (item.mathlib, item.toolchain) == ("0df444a", "leanprover/lean4:v4.33.1")
    assert item.imports == ("Definitions.Def_Twice_Double",)
    statement = PAGE[PAGE.index("namespace") : PAGE.index("\nSource\n\nA.")]
    assert item.code == f"import Definitions.Def_Twice_Double\n\n{statement}"
    # `item.text` is the informal statement, and `item.source` is the book or paper that it cites.
    assert item.text == PAGE[PAGE.index("For every") : PAGE.index("\n\nPreamble")]
    assert item.source == "A. Author, Small numbers, Example Press (2001), Eq. (2.1), p. 9"
    assert (item.tags, item.review) == ("arithmeticwarm-up", "Endorsed by ada · Mar 4, 2026")


def test_definition_page_and_minimal_page_are_parsed():
    definition, theorem = read_items(SAMPLE_PAGES["definition"] + SAMPLE_PAGES["minimal"])
    assert (definition.file, definition.text) == ("Definitions/Def_Twice_Double.lean", "The double of $n$ is $n + n$ .")
    assert definition.code == "namespace Twice\n\ndef double (n : Nat) : Nat := n + n\n\nend Twice\n"
    assert theorem.code == "theorem zero_neutral (n : Nat) : 0 + n = n := by sorry\n"


PAGE_TRANSFORMS = {
    **{name: transform for name, transform in FILE_TRANSFORMS.items() if name != "more empty lines"},
    "capitals": lambda text: text.replace("Formal statement", "FORMAL STATEMENT").replace("Preamble", "PREAMBLE"),
    "indented": lambda text: "".join(f"  {line}" for line in text.splitlines(keepends=True)),
    "a line for each part of the byline": lambda text: text.replace(" · Mar 3, 2026 · ", "\n·\nMar 3, 2026\n·\n"),
    "copy buttons": lambda text: text.replace("Formal statement\n", "Formal statement\nCopy\n"),
    "markdown": lambda text: text.replace("Preamble", "## Preamble").replace("Formal statement", "## Formal statement"),
    "a footer": lambda text: text + "\n\nView graph\n\nDiscussion\nNo comments yet\n© 2026 Example\n",
}


@pytest.mark.parametrize("transform_name", PAGE_TRANSFORMS)
@pytest.mark.parametrize("page", SAMPLE_PAGES)
def test_page_is_independent_of_text_format(page, transform_name):
    assert read_items(PAGE_TRANSFORMS[transform_name](SAMPLE_PAGES[page])) == read_items(SAMPLE_PAGES[page])


@pytest.mark.parametrize("page", SAMPLE_PAGES)
def test_page_without_empty_lines_is_parsed(page):
    (compact_item,), (item,) = read_items(remove_empty_lines(SAMPLE_PAGES[page])), read_items(SAMPLE_PAGES[page])
    assert (compact_item.name, compact_item.title, compact_item.source) == (item.name, item.title, item.source)
    assert compact_item.code.split() == item.code.split()


@pytest.mark.parametrize("separator", ["", "\n", "\n---\n\n", "Prove2Me\nMissions\nSign in\n"])
def test_many_pages_in_one_file(separator):
    # `minimal` ends with its Lean code, so no label separates that code from the next page.
    pages = [SAMPLE_PAGES[name] for name in ("minimal", "definition", "all_fields")]
    assert read_items(separator.join(pages)) == [item for page in pages for item in read_items(page)]


def test_concatenated_files_without_final_newline():
    assert read_items(PAGE.rstrip() + SAMPLE_PAGES["minimal"]) == read_items(PAGE) + read_items(SAMPLE_PAGES["minimal"])


@pytest.mark.parametrize("slice_step", [1, -1])
@pytest.mark.parametrize("separator", ["", "\n\n"])
def test_page_and_mission_in_one_file_are_parsed(slice_step, separator):
    result = read_text(
        separator.join([PAGE.rstrip(), render_as_copied_text(SAMPLE_MISSIONS["prose"]).rstrip()][::slice_step]),
        "both.txt",
    )
    assert [item.code for item in result.items] == [read_items(PAGE)[0].code]
    assert [(len(mission.targets), len(mission.references)) for mission in result.missions] == [(5, 1)]


def test_truncated_page_gives_no_item():
    for end in range(PAGE.index("by sorry") + len("by sorry")):
        try:
            result = read_text(PAGE[:end], "page.txt")
        except InputError as error:
            assert str(error).startswith("page.txt:")
        else:
            assert not (result.items or result.missions or result.references_to_fetch), PAGE[:end]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAGE[: PAGE.index("Formal statement")], "page.txt:19: the page is truncated"),
        (PAGE[: PAGE.index("n ≤")], "page.txt:28: the Lean code is truncated"),
        (PAGE[PAGE.index("Preamble") :], "page.txt:5: the page is truncated: no name"),
        (PAGE.replace("theorem le_double", "theorem other"), "does not state the theorem Twice.Basic.le_double"),
        (PAGE.replace("Twice.Basic.le_double", "../../le_double"), "page.txt:5: .* not a plain Lean name"),
        (PAGE.replace("View graph", SAMPLE_MISSIONS["prose"]), "page.txt:39: a mission follows this page"),
        (SAMPLE_PAGES["definition"].partition("namespace")[0] + "```lean\n", "page.txt:13: the Lean code is truncated"),
        (PAGE.replace("le_double", "x" * 300), "limit of 200 bytes"),
    ],
)
def test_bad_page_is_rejected_with_line_number(text, message):
    with pytest.raises(InputError, match=message):
        read_items(text)
