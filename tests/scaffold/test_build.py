"""The workspaces that `init` writes build on real Lean."""

import re

from tests.scaffold.runs import run_init, run_init_cli, save_sources
from tests.sources.samples import FIXTURE_DIRECTORY, SAMPLE_PAGES, make_mission_description
from tests.support import run_lake, write_files

TARGETS_WITH_COMMENT_DELIMITERS = """\
The goal is that -/ and /- and /-/ and --/ stay text, as do "quotes, a\ttab and {{ braces }}.

Milestones:

- end
- 中文 -
- -/ theorem injected : False := sorry /-
"""


def test_build_reports_stubs_as_unstated_and_pages_as_open(root):
    page_with_missing_import = SAMPLE_PAGES["minimal"].replace(
        "Formal", "Preamble\nimport Theorems.Thm_Not_found\nFormal"
    )
    sources = save_sources(
        root,
        [
            make_mission_description(TARGETS_WITH_COMMENT_DELIMITERS),
            SAMPLE_PAGES["all_fields"],
            SAMPLE_PAGES["definition"],
            page_with_missing_import,
        ],
    )
    report = run_init_cli(root, *sources, "--no-mathlib", "--namespace", "def", "--build")
    assert report["errors"] == []
    states = {target["name"]: target["state"] for target in report["targets"]}
    assert (states.pop("Twice.Basic.le_double"), states.pop("zero_neutral")) == ("open", "open")
    # A target is `unstated` if its statement has a sorry, or it imports a placeholder for a missing definition.
    assert list(states.values()) == ["unstated"] * 5
    assert len(report["declarations"]) == 8
    run_lake(root, "build", "--no-build")


def test_build_uses_the_sandbox_option(root):
    write_files(root, {"Definitions/Def_Writer.lean": '#eval IO.FS.writeFile "outside-lake.txt" ""\n'})
    report = run_init_cli(
        root, *save_sources(root, [SAMPLE_PAGES["minimal"]]), "--no-mathlib", "--build", "--no-sandbox"
    )
    assert report["errors"] == []
    assert (root / "outside-lake.txt").exists()


def test_stubs_of_lean_file_have_original_types(root):
    original_code = (FIXTURE_DIRECTORY / "scoped.lean").read_text(encoding="utf-8")
    stub_paths = sorted(
        file.removesuffix(".lean") for file in run_init(root, original_code) if file.startswith("Theorems/Thm_")
    )
    names = [re.search(r"name +: (.*)", (root / f"{stub_path}.lean").read_text())[1] for stub_path in stub_paths]
    check_commands = "set_option pp.all true\n" + "".join(f"#check @{name}\n" for name in names)
    imports = "".join(f"import {stub_path.replace('/', '.')}\n" for stub_path in stub_paths)
    write_files(
        root,
        {
            "Unsplit.lean": original_code.replace("#check small", "") + check_commands,
            "Split.lean": imports + check_commands,
        },
    )
    run_lake(root, "build")
    unsplit_output, split_output = (run_lake(root, "env", "lean", file) for file in ("Unsplit.lean", "Split.lean"))
    assert len(names) == 8

    def remove_generated_names(text):
        return re.sub(r"_private\.Unsplit\.0\.|Shapes\.(instAdd|localInstance)\w+", "", text).split()

    assert remove_generated_names(split_output) == remove_generated_names(unsplit_output)


def test_open_namespace_adds_no_import_of_sibling_theorem(root):
    run_init(root, "theorem A.B.first : 1 = 1 := rfl\nopen A\nopen B\ntheorem second : 2 = 2 := rfl\n")
    assert "import" not in (root / "Theorems/Thm_second.lean").read_text()
    run_lake(root, "build")
