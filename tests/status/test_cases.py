"""The projects in tests/cases against their expected results, and the commands that read their reports."""

import json
import shutil
from functools import cache

import jsonschema
import pytest

from tests.support import REPOSITORY, create_lake_project, get_declaration_statuses, get_status, run_cli, write_files

CASES_DIRECTORY = REPOSITORY / "tests" / "cases"
CASE_NAMES = sorted(directory.name for directory in CASES_DIRECTORY.iterdir() if directory.is_dir())


@pytest.fixture(scope="module")
def get_built_case(tmp_path_factory):
    @cache
    def build_case(name):
        root = shutil.copytree(CASES_DIRECTORY / name, tmp_path_factory.mktemp("cases") / "é and space" / name)
        return root, get_status(root)

    return build_case


def run_why(root, name, *arguments):
    return json.loads(run_cli("why", name, "--dir", root, "--offline", "--format", "json", *arguments).stdout)


@pytest.mark.parametrize("name", CASE_NAMES)
def test_report_matches_expected_results(get_built_case, name):
    expected = json.loads((CASES_DIRECTORY / name / "expected.json").read_text(encoding="utf-8"))
    _, report = get_built_case(name)
    key_fields_by_section = {"declarations": ("file", "name"), "targets": ("name",), "solutions": ("file",)}
    for section, key_fields in key_fields_by_section.items():
        rows = {tuple(row[field] for field in key_fields): row for row in report[section]}
        # `why` is a comment in expected.json that justifies the row, and is unrelated to the `why` command.
        expected_rows = [{field: row[field] for field in row if field != "why"} for row in expected.get(section, ())]
        actual_rows = [
            {field: rows.get(tuple(row[k] for k in key_fields), {}).get(field) for field in row}
            for row in expected_rows
        ]
        assert actual_rows == [
            row | {"blocked_by": sorted(row["blocked_by"])} if "blocked_by" in row else row for row in expected_rows
        ]
    declared = {(row["file"], row["name"]) for row in report["declarations"]}
    assert declared.isdisjoint((absent["file"], absent["name"]) for absent in expected.get("absent", ()))
    for file, lines in expected.get("sorry_sites", {}).items():
        assert {sorry["line"] for sorry in report["sorries"] if sorry["file"] == file} == set(lines)


@pytest.mark.parametrize("name", CASE_NAMES)
def test_cached_run_gives_same_report_and_changes_no_source(get_built_case, name):
    root, report = get_built_case(name)
    cached_run = run_cli("status", "--dir", root, "--offline", "--format", "json")
    assert json.loads(cached_run.stdout) == report
    assert cached_run.stderr == ""
    assert str(root.parent) not in json.dumps(report, ensure_ascii=False)
    for original in filter(lambda path: path.is_file(), (CASES_DIRECTORY / name).rglob("*")):
        assert (root / original.relative_to(CASES_DIRECTORY / name)).read_bytes() == original.read_bytes()


@pytest.mark.parametrize("name", CASE_NAMES)
def test_report_follows_published_schema(get_built_case, name):
    schema = json.loads((REPOSITORY / "docs" / "status.schema.json").read_text(encoding="utf-8"))
    assert schema == json.loads(run_cli("schema", "status").stdout)
    jsonschema.validate(get_built_case(name)[1], schema)


def test_rejection_reasons_name_the_fix(get_built_case):
    reasons = {
        row["file"][len("Solutions/Sol_") : -5]: row["reason"] for row in get_built_case("missions")[1]["solutions"]
    }
    assert "inside the namespace" in reasons["product_6"]
    assert "imports its own target" in reasons["double_gt_5"]
    assert "native_decide" in reasons["product_3"]
    assert "`double` is not the one that the target has from Definitions.Def_double" in reasons["double_gt_3"]
    _, actual, expected = reasons["under_cap_2"].partition("They first differ here:")[2].splitlines()
    assert actual.split()[1:] != expected.split()[1:]


def test_sketches_list_the_unproved_targets_that_they_import(get_built_case):
    report = get_built_case("missions")[1]
    targets = {target["name"]: target for target in report["targets"]}
    assert targets["needs_leaf"]["waiting_on"] == ["leaf"]
    assert "cycle" in targets["loop_a"]["reason"]
    assert "`false_statement` is disproved" in targets["uses_disproved"]["reason"]
    assert report["frontier"][0] == {"name": "leaf", "unblocks": 1}


def test_report_lists_notices(get_built_case):
    assert [(notice["rule"], notice["file"]) for notice in get_built_case("reductions")[1]["notices"]] == [
        ("unused-import", "Solutions/Sol_unused_import.lean"),
        ("stray-solution", "Solutions/Sol_without_target.lean"),
        ("no-target", "Theorems/Thm_misnamed.lean"),
    ]


def test_solution_argument_selects_its_dependencies(get_built_case):
    report = get_status(get_built_case("missions")[0], "Solutions/Sol_chain_top.lean")
    assert {row["file"] for row in report["declarations"]} == {"Solutions/Sol_chain_top.lean"}
    assert {row["name"]: row["state"] for row in report["targets"]}["chain_top"] == "proved"
    assert "product" not in {row["name"] for row in report["targets"]}


def test_why_lists_the_path_from_a_sketch_to_an_open_target(get_built_case):
    root = get_built_case("missions")[0]
    explanation = run_why(root, "needs_leaf")
    jsonschema.validate(explanation, json.loads(run_cli("schema", "why").stdout))
    assert [(step["kind"], step["status"]) for step in explanation["steps"]] == [
        ("target", "sketch"),
        ("solution", "sketch"),
        ("target", "open"),
        ("theorem", "sorry"),
    ]
    assert "⊢" in explanation["steps"][-1]["sorries"][0]["goal"]
    assert "(see above)" in run_cli("why", "loop_a", "--dir", root, "--offline").stdout


def test_why_shows_hypotheses_errors_axioms_and_macro_generated_sorries(get_built_case):
    root = get_built_case("declarations")[0]
    steps = {step["name"]: step for step in run_why(root, "Chain.usesSorryIndirectly")["steps"]}
    assert list(steps) == ["Chain.usesSorryIndirectly", "Chain.usesSorry", "Chain.withSorry"]
    assert steps["Chain.withSorry"]["sorries"] == [{"line": 3, "column": 43, "goal": "n : Nat\n⊢ n < n + 2"}]
    assert run_why(root, "viaMacro")["steps"][0]["sorries"][0]["goal"] == "⊢ 1 = 2"
    assert "omega" in run_why(root, "usesWrong")["steps"][1]["reason"]
    assert [step["axioms"] for step in run_why(root, "Ax.indirect")["steps"]] == [[], [], ["Ax.customAxiom"]]
    assert len(run_why(root, "duplicateName", "--goal-files", "0")["roots"]) == 2
    assert len(run_why(root, "Cases/DuplicateB.lean:duplicateName", "--goal-files", "0")["roots"]) == 1


def test_why_follows_a_sorry_into_a_dependency(get_built_case):
    last_step = run_why(get_built_case("edge_cases")[0], "usesDependencySorry")["steps"][-1]
    assert (last_step["name"], last_step["file"], last_step["status"]) == (
        "Outside.withSorry",
        "package:Outside",
        "sorry",
    )


def test_why_suggests_similar_names(get_built_case):
    assert (
        "Chain.withSorry"
        in run_cli("why", "withSoryr", "--dir", get_built_case("declarations")[0], "--offline", exit_code=2).stderr
    )


def test_merged_shards_equal_single_run(get_built_case, tmp_path):
    root, report = get_built_case("missions")
    module_counts = []
    for number in (1, 2, 3):
        run_cli(
            "status", "--dir", root, "--offline", "--shard", f"{number}/3", "-o", tmp_path / "parts" / f"{number}.json"
        )
        module_counts.append(len(json.loads((tmp_path / "parts" / f"{number}.json").read_bytes())["facts"]["modules"]))
    assert max(module_counts) < 0.6 * len({row["file"] for row in report["declarations"]})
    checkout = shutil.copytree(CASES_DIRECTORY / "missions", tmp_path / "elsewhere")
    assert get_status(checkout, "--merge", tmp_path / "parts", env={"PATH": ""}) == report

    def get_merge_error(*parts):
        paths = [argument for part in parts for argument in ("--merge", tmp_path / "parts" / f"{part}.json")]
        return run_cli("status", "--dir", checkout, *paths, exit_code=2).stderr

    assert "shard 2/3 is missing" in get_merge_error(1, 3)
    shutil.copy(tmp_path / "parts" / "1.json", tmp_path / "parts" / "copy.json")
    assert "the same part" in get_merge_error(1, "copy", 2, 3)
    (tmp_path / "parts" / "copy.json").write_text("{}")
    assert "not a shard file" in get_merge_error("copy")
    (checkout / "Theorems" / "Thm_leaf.lean").write_text("theorem leaf : True := trivial\n")
    assert "other sources" in get_merge_error(1, 2, 3)
    assert "I/N" in run_cli("status", "--dir", root, "--shard", "4/3", exit_code=2).stderr


def test_missing_import_is_resolved_once_its_file_exists(tmp_path):
    root = create_lake_project(tmp_path, {"Demo.lean": "import Demo.Imported\ntheorem importing : True := imported\n"})
    assert get_declaration_statuses(get_status(root)) == {"importing": "unchecked"}
    write_files(root, {"Demo/Imported.lean": "theorem imported : True := trivial\n"})
    assert get_declaration_statuses(get_status(root)) == {"importing": "proved", "imported": "proved"}
