"""The format of a source is detected from its content, and a bad source is rejected with its location."""

import json

import pytest

from leanscaffold.errors import InputError
from leanscaffold.progress import Progress
from leanscaffold.sources import limits
from leanscaffold.sources.read import read_sources, read_text
from leanscaffold.syntax.metadata import FileMetadata, read_metadata
from tests.sources.samples import FIXTURE_DIRECTORY, SAMPLE_MISSIONS, SAMPLE_PAGES
from tests.support import run_cli, write_files

THEOREM_EXPORT = """\
-- Prove2me | Theorems.Thm_Ns_one
-- name    : Ns.one
-- status  : Proved
-- author  : @ada
-- url     : https://example.org/theorems/12ab
-- title:
--   One
-- statement:
--   First line.
--
--   source: not a field

import Definitions.Def_Base
theorem Ns.one : 1 = 1 := by sorry
"""
SOLUTION_EXPORT = """\
-- Prove2me | solution 2 for Ns.one
-- status  : ACCEPTED   (disprove)

theorem solution : ¬ 1 = 2 := by decide
"""
API_THEOREM = {
    "theorem_name": "Ns.one",
    "preamble": "import Mathlib",
    "formal_statement": "theorem Ns.one : 1 = 1 := by sorry",
}


def read_paths(*sources):
    return read_sources([str(source) for source in sources], Progress())


def test_concatenated_export_files_are_parsed():
    theorem, solution = read_text(THEOREM_EXPORT + SOLUTION_EXPORT, "envs/c5ea003/Theorems/any.lean").items
    assert (theorem.name, theorem.title, theorem.author, theorem.id) == ("Ns.one", "One", "ada", "12ab")
    assert (theorem.text, theorem.mathlib) == ("First line.\n\nsource: not a field", "c5ea003")
    assert theorem.code == THEOREM_EXPORT[THEOREM_EXPORT.index("import") :]
    assert (solution.file, solution.disproof, solution.line) == ("Solutions/Sol_Ns_one_2.lean", True, 15)


@pytest.mark.parametrize("comment_prefix", ["  -- ", "--   "])
def test_spacing_of_first_header_does_not_merge_export_files(comment_prefix):
    items = read_text(comment_prefix + THEOREM_EXPORT.removeprefix("-- ") + SOLUTION_EXPORT, "both.lean").items
    assert [item.kind for item in items] == ["theorem", "solution"]


def test_metadata_is_read_from_header():
    assert (
        read_metadata("\ufeff" + THEOREM_EXPORT.replace("\n", "\r\n"))
        == read_metadata(THEOREM_EXPORT)
        != FileMetadata()
    )
    assert read_metadata(SOLUTION_EXPORT).solution_for == "Ns.one"
    assert read_metadata("-- a comment\n" + THEOREM_EXPORT) == FileMetadata()


@pytest.mark.parametrize("document", [API_THEOREM, [API_THEOREM], {"theorems": [API_THEOREM], "total": 1}])
def test_api_theorem_is_parsed(document):
    (item,) = read_text(json.dumps(document), "reply.json").items
    assert (item.name, item.code) == ("Ns.one", "import Mathlib\n\ntheorem Ns.one : 1 = 1 := by sorry\n")


def test_proposal_gives_mission_and_items():
    milestone_item = {
        **API_THEOREM,
        "theorem_name": "Ns.step",
        "milestone": {"title": "A step", "description": "It helps."},
    }
    items = [{"definition_name": "Base", "definition": "def b := 1"}, milestone_item, {**API_THEOREM, "goal": True}]
    items.append({"kind": "reference", "theorem_name": "Other.known"})
    proposal = {"name": "Ones", "description": SAMPLE_MISSIONS["prose"], "env": "c5ea003"}
    result = read_text(json.dumps({"proposal": proposal, "items": items}), "proposal.json")
    (mission,) = result.missions
    assert (mission.title, len(mission.sections)) == ("Ones", 7)
    assert [(target.role, target.name) for target in mission.targets] == [("goal", "Ns.one"), ("milestone", "Ns.step")]
    assert [(item.name, item.mathlib) for item in result.items] == [
        (name, "c5ea003") for name in ("Base", "Ns.step", "Ns.one")
    ]
    assert result.references_to_fetch == ["Other.known"]


def test_names_and_urls_are_returned_for_lookup(tmp_path):
    references = ["Ns.one", "https://example.org/missions/Some_name"]
    write_files(tmp_path, {"names.txt": "\n".join(references)})
    assert (
        read_paths(*references).references_to_fetch
        == read_paths(tmp_path / "names.txt").references_to_fetch
        == references
    )


def test_lean_file_is_split_into_items():
    items = {item.name: item for item in read_paths(FIXTURE_DIRECTORY / "scoped.lean").items}
    assert [name for name, item in items.items() if item.kind == "theorem"] == [
        *(f"Shapes.{name}" for name in ("eta", "size_two", "add_content", "not_zero", "by_cases", "with_let", "both")),
        "outside",
    ]
    assert items["Shapes.eta"].text == "A box is what it holds."
    assert "open Nat" in items["Shapes.eta"].code and "open Nat" not in items["Shapes.both"].code


def test_directory_skips_unrelated_files(tmp_path):
    files = {
        "a/page.txt": SAMPLE_PAGES["minimal"],
        "b.md": SAMPLE_MISSIONS["prose"],
        "c.lean": THEOREM_EXPORT,
        "README.md": "# Notes\n",
    }
    write_files(
        tmp_path, {**files, ".lake/x.lean": SOLUTION_EXPORT, "picture.png": b"\x89PNG\0", "credentials.json": "{"}
    )
    result = read_paths(tmp_path)
    assert ([item.name for item in result.items], len(result.missions)) == (["zero_neutral", "Ns.one"], 1)


BAD_SOURCES = {
    "empty": ("", ":1: this is empty"),
    "white space": (" \n\n", ":1: this is empty"),
    "binary": (b"PK\n\x03\x04\0", ":2: this is binary"),
    "truncated UTF-16": (SAMPLE_PAGES["minimal"].encode("utf-16")[:-1], ":11: this is not UTF-16"),
    "HTML": ("<!DOCTYPE html><p>Formal statement", ": the page is truncated"),
    "unrelated": ("Milk\nEggs\nTwo loaves\n", ":1: no theorem, definition or mission"),
    "unrelated JSON": ('{"name": "left-pad"}', ":1: no theorem, definition or mission"),
    "Python": ("import os\n\ndef main():\n    print(os.name)\n", ":1: no theorem, definition or mission"),
    "Python with capitals": ("import PIL\n\ndef main():\n    print(PIL)\n", ":"),
    "Coq": ("Theorem t : 1 = 1.\nProof. reflexivity. Qed.\n", ":1: no theorem, definition or mission"),
    "truncated JSON": (json.dumps(API_THEOREM, indent=1)[:-9], ":4: this JSON is truncated"),
    "mistyped JSON": (
        json.dumps({**API_THEOREM, "preamble": 3}),
        ": unexpected JSON: Expected `str | null`, got `int`",
    ),
    "deep JSON": ("[" * 100_000 + "{}" + "]" * 100_000, ": this JSON is nested deeper"),
    "a name that is a path": (json.dumps({**API_THEOREM, "theorem_name": "../x"}), ": the theorem name '../x' is not"),
    "truncated header": (THEOREM_EXPORT[: THEOREM_EXPORT.index("import")], ":11: this is truncated"),
    "truncated statement": (THEOREM_EXPORT[: THEOREM_EXPORT.index("= 1")], ":14: the Lean code is truncated"),
    "truncated comment": ("theorem t : True := trivial\n/- and", ":2: the Lean code is truncated"),
    "solution without a target": ("theorem solution : True := trivial\n", ": this is a solution"),
    "deep scope": ("section\n" * 501 + "theorem t : True := trivial\n", ":502: more than the limit of 500"),
}


@pytest.mark.parametrize("case", BAD_SOURCES)
def test_bad_source_is_rejected(tmp_path, case):
    content, message = BAD_SOURCES[case]
    with pytest.raises(InputError) as error_info:
        read_paths(write_files(tmp_path, {"bad.txt": content}) / "bad.txt")
    assert str(error_info.value).startswith(f"{tmp_path / 'bad.txt'}{message}")


@pytest.mark.parametrize(
    "limit",
    ["MAX_SOURCE_BYTES", "MAX_SOURCE_LINES", "MAX_TOTAL_BYTES", "MAX_FILES", "MAX_ITEMS", "MAX_DIRECTORY_DEPTH"],
)
def test_each_limit_is_enforced(tmp_path, monkeypatch, limit):
    write_files(tmp_path, {"a/b/page.txt": SAMPLE_PAGES["minimal"], "export.lean": THEOREM_EXPORT})
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="the limit of"):
        read_paths(tmp_path)


def test_infinite_source_is_rejected():
    with pytest.raises(InputError, match="larger than the limit of 64 MiB"):
        read_paths("/dev/zero")


def test_parse_prints_the_documented_fields(tmp_path):
    write_files(tmp_path, {"m.md": SAMPLE_MISSIONS["table"]})
    arguments = ("parse", tmp_path / "m.md", "-", "--offline")
    document = json.loads(run_cli(*arguments, "--format", "json", input=SAMPLE_PAGES["all_fields"]).stdout)
    (mission,), (item,) = document["missions"], document["items"]
    assert document["schema"] == 1
    assert mission["sections"][0]["role"] == "motivation" and mission["targets"][0]["role"] == "goal"
    assert mission["references"] == [{"text": "A. Author, *On colouring graphs*, Example Colloquium 3 (1955)."}]
    fields = {"kind", "name", "title", "platform_status", "author", "mathlib", "toolchain", "imports", "code", "text"}
    assert all(item[field] for field in (*fields, "source"))
    assert "  milestone  Upper bound\n" in run_cli(*arguments, input=SAMPLE_PAGES["all_fields"]).stdout


@pytest.mark.parametrize("command", ["parse", "init"])
def test_missing_file_exits_with_2(tmp_path, command):
    process = run_cli(command, "page.txt", "--offline", cwd=tmp_path, exit_code=2)
    assert process.stderr.startswith("error: page.txt: this cannot be read")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "code",
    [
        "@[simp] protected theorem only :\n    ∀ n : Nat, 0 ≤ n\n  | 0 => Nat.le_refl 0\n  | _ + 1 => Nat.zero_le _\n",
        "def p : Html :=\n  <div><br/><div/>no\ntheorem found : <b>yet</b></div>\ntheorem only : 1 < 2 := by simp\n",
    ],
    ids=["equations", "markup"],
)
def test_only_top_level_theorems_become_items(code):
    assert [item.name for item in read_text(code, "File.lean").items if item.kind == "theorem"] == ["only"]
