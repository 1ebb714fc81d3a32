"""The Markdown file, the definition file and the stubs that `init` generates from mission text."""

import re

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from leanscaffold.api.initialize import create_workspace
from leanscaffold.config import Config
from leanscaffold.errors import InputError
from leanscaffold.scaffold.markdown import sanitize_markdown
from leanscaffold.syntax.metadata import read_metadata
from leanscaffold.workspace.policy import load_policy
from tests.scaffold.runs import filter_changed_files, read_workspace_files, run_init, save_sources
from tests.sources.samples import SAMPLE_MISSIONS, make_mission_description, render_as_copied_text
from tests.support import REPOSITORY, write_files

TWO_MISSIONS = SAMPLE_MISSIONS["bulleted_milestones"] + "\n" + SAMPLE_MISSIONS["heading_per_target"]
TILING_TARGET_NAMES = (
    "Tilings.Strip.fibonacci_count",
    "Tilings.Strip.stronger_explicit_bijection",
    "Tilings.Strip.three_rows",
)


@pytest.mark.parametrize("query", ["2", "TILINGS"])
def test_selected_mission_uses_given_namespace(root, query):
    run_init(root, TWO_MISSIONS, mission=query, namespace="Tilings.Strip")
    files = {name: data.decode() for name, data in read_workspace_files(root).items()}
    assert load_policy(root).unlocked_targets == TILING_TARGET_NAMES
    stubs = [files.pop(f"Theorems/Thm_{name.replace('.', '_')}.lean") for name in TILING_TARGET_NAMES]
    assert [(metadata.mission, metadata.role, metadata.position) for metadata in map(read_metadata, stubs)] == [
        ("Tilings of a strip", role, position) for position, role in enumerate(["goal", "milestone", "milestone"])
    ]
    assert "/-- $$T(n) = F_{n+1},$$\n\nfor every $n$." in stubs[0]
    assert stubs[0].endswith(f"theorem {TILING_TARGET_NAMES[0]} : (sorry : Prop) := by sorry\n")
    assert "every domino lies inside the strip" in files.pop("Definitions/Def_Tilings_Strip.lean")
    assert not any(name.endswith(".lean") for name in files)
    assert all(line in files["Missions/Tilings_Strip.md"] for line in SAMPLE_MISSIONS["heading_per_target"].split("\n"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mission": "3"}, "matches no mission"),
        ({"mission": "n"}, "matches 2 missions"),
        ({"namespace": "One"}, "the sources contain 2"),
        ({"mission": "1", "namespace": "../Out"}, "is not a valid namespace"),
    ],
)
def test_invalid_selection_writes_nothing(root, options, message):
    with pytest.raises(InputError, match=message):
        run_init(root, TWO_MISSIONS, **options)
    assert not root.exists()


def test_new_stubs_are_added_to_drafts_and_locked_stub_stays_locked(root):
    run_init(root, SAMPLE_MISSIONS["heading_per_target"], namespace="Tilings.Strip")
    policy = f'# user content\nrequire = ["a"]\ndrafts = ["{TILING_TARGET_NAMES[1]}"] # the others are locked\n'
    write_files(root, {"leanscaffold.toml": policy})
    assert filter_changed_files(run_init(root, SAMPLE_MISSIONS["heading_per_target"])) == {}
    assert (root / "leanscaffold.toml").read_text() == policy
    run_init(root, make_mission_description("The goal is Theorem 1."), namespace="New")
    assert (root / "leanscaffold.toml").read_text() == policy.replace("drafts = [", 'drafts = [\n  "New.theorem_1",\n')


def test_invalid_policy_writes_nothing(root):
    write_files(root, {"leanscaffold.toml": "drafts = [\n"})
    with pytest.raises(InputError, match="not valid TOML"):
        run_init(root, TWO_MISSIONS)
    assert list(read_workspace_files(root)) == ["leanscaffold.toml"]


def test_similar_title_gets_separate_namespace(root):
    first_mission, second_mission = (
        f"# Stock control made simple, part {part}\n\n{SAMPLE_MISSIONS['paragraph_per_target']}" for part in ("I", "II")
    )
    run_init(root, first_mission)
    assert set(filter_changed_files(run_init(root, second_mission)).values()) == {"created", "updated"}
    assert len(list(root.glob("Theorems/*.lean"))) == 8
    assert (
        filter_changed_files(run_init(root, second_mission, first_mission))
        == filter_changed_files(run_init(root, second_mission))
        == {}
    )
    with pytest.raises(InputError, match="belongs to another mission"):
        run_init(root, second_mission, namespace="StockControlMade")


def test_mission_markdown_escapes_html(root):
    run_init(
        root, make_mission_description("The goal is $a<b$ <script>x()</script> [here](javascript:x())."), namespace="A"
    )
    markdown = (root / "Missions/A.md").read_text()
    html = MarkdownIt().use(dollarmath_plugin).render(markdown)
    assert "$a<b$" in markdown and "&lt;script&gt;" in html
    assert "<script" not in html and "](javascript" not in markdown


@pytest.mark.parametrize(
    "text",
    [
        "$<img src=x>$ and $$<b>$$",
        "$$\n<div \\alpha\n$$",
        "\\\\<b> and \\`<b>` and ``a`<b>`",
        "https://example.com/<b>/a",
        "$<!--$ and $<vbscript:a>$",
        "![picture](picture.png) and \\\\![picture](picture.png)",
        "[a](<javascript:a>) [b](java&#115;cript:a) [c](\njavascript\\:a) [d]\n\n[d]: javascript:a",
    ],
)
def test_sanitized_markdown_has_no_html_image_or_unsafe_link(text):
    for parser in (MarkdownIt(), MarkdownIt().use(dollarmath_plugin)):
        parser.validateLink = bool
        tokens = [
            token for block in parser.parse(sanitize_markdown(text)) for token in (block, *(block.children or ()))
        ]
        assert not {token.type for token in tokens} & {"html_block", "html_inline", "image"}
        assert {token.attrs["href"] for token in tokens if token.type == "link_open"} <= {"picture.png"}


def test_safe_markdown_is_unchanged():
    text = r"$0<x \le \sum_{k<n} a\![k]$, $[0,1](t)$, a < b, `a <| b` and [the paper](https://example.com/a?b&c)."
    assert sanitize_markdown(text) == text


def test_nested_workspace_is_rejected(root):
    run_init(root, TWO_MISSIONS)
    files_before = read_workspace_files(root)
    with pytest.raises(InputError, match="inside Theorems/"):
        create_workspace(root / "Theorems", save_sources(root, [TWO_MISSIONS]), Config.from_environment(offline=True))
    assert read_workspace_files(root) == files_before


def test_documented_example_matches_output(root):
    manual = (REPOSITORY / "docs/init.md").read_text()
    section, stub = (re.search(rf"```{kind}\n(.*?)```", manual, re.DOTALL)[1] for kind in ("markdown", "lean"))
    run_init(
        root,
        f"# Sums\n\n{section}",
        f"# Routes\n{render_as_copied_text(SAMPLE_MISSIONS['bulleted_milestones'])}"
        f"{render_as_copied_text(SAMPLE_MISSIONS['prose'])}",
    )
    assert load_policy(root).unlocked_targets[:4] == (
        "Sums.closed_form",
        "Sums.lemma_1",
        "Sums.lemma_2",
        "Routes.theorem_3",
    )
    assert (root / "Theorems/Thm_Sums_lemma_2.lean").read_text(encoding="utf-8").endswith(stub)
