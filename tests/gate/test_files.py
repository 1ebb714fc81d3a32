"""The baseline and the policy after edits by users, editors and git."""

import codecs
import json

import pytest
import tomli

from leanscaffold.errors import InputError
from leanscaffold.gate.baseline import encode_baseline, parse_baseline
from leanscaffold.model.policy import Policy
from leanscaffold.workspace.policy import parse_policy
from tests.gate.workspace import BASELINE_FILE, POLICY_FILE, PROVED_TARGET_FILE
from tests.support import REPOSITORY, run_cli, run_git


def test_baseline_has_one_sorted_entry_per_line(copied_workspace):
    text = copied_workspace.read_text(BASELINE_FILE)
    document = json.loads(text)
    entries = [entry for section in document.values() if isinstance(section, list) for entry in section]
    assert [json.loads(line) for line in text.splitlines() if line.startswith('{"')] == entries
    assert document["schema"] == 1
    assert [target["name"] for target in document["targets"]] == [
        "dependent_target",
        "disproved_target",
        "draft_target",
        "inline_target",
        "open_target",
        "proved_target",
    ]
    assert [lock["name"] for lock in document["locks"]] == [
        "dependent_target",
        "disproved_target",
        "inline_target",
        "locked_lemma",
        "open_target",
        "proved_target",
        "required_lemma",
    ]
    assert encode_baseline(parse_baseline(text.encode())).decode() == text
    assert str(copied_workspace.repository_root) not in text


def test_changes_to_adjacent_entries_merge_without_conflict(copied_workspace):
    for name, state in (("open_target", "open"), ("proved_target", "proved")):
        run_git(copied_workspace.repository_root, "checkout", "-b", name, "initial")
        copied_workspace.commit_changes(
            {BASELINE_FILE: (f'{name}.lean", "state": "{state}"', f'{name}.lean", "state": "disproved"')}
        )
    run_git(copied_workspace.repository_root, "merge", "--no-edit", "open_target")
    assert [target["state"] for target in json.loads(copied_workspace.read_text(BASELINE_FILE))["targets"]][-2:] == [
        "disproved",
        "disproved",
    ]


def test_crlf_and_byte_order_mark_are_ignored(built_workspace):
    crlf_files = {
        name: codecs.BOM_UTF8 + built_workspace.read_text(name).replace("\n", "\r\n").encode()
        for name in (BASELINE_FILE, POLICY_FILE)
    }
    built_workspace.stage_changes(crlf_files)
    assert built_workspace.get_lint_findings() == []
    built_workspace.commit_changes()
    assert built_workspace.get_check_findings("--base", "HEAD", "--update") == []
    assert (built_workspace.root / BASELINE_FILE).read_bytes() == crlf_files[BASELINE_FILE]
    built_workspace.stage_changes({PROVED_TARGET_FILE: ("% 2", "% 1")})
    assert built_workspace.get_lint_findings().errors == [("statement-changed", PROVED_TARGET_FILE)]


CORRUPTIONS = {
    "empty": (lambda data: b"", "damaged"),
    "truncated": (lambda data: data[: len(data) // 2], "damaged"),
    "binary": (lambda data: b"\xff\x00" + data, ":1: this is not UTF-8"),
    "another document": (lambda data: b'{"schema": 1}', "damaged"),
    "deeply nested": (lambda data: b'{"x":' + b"[" * 10**6, "damaged"),
    "invalid JSON": (lambda data: data.replace(b'"pins": ', b'"pins": x'), ":3: the baseline is damaged"),
    "a misspelt state": (lambda data: data.replace(b'"disproved"', b'"Disproved"'), "targets[1].state"),
    "a target twice": (
        lambda data: data.replace(b'"name": "dependent_target"', b'"name": "proved_target"'),
        "lists 'proved_target' twice",
    ),
    "a conflict": (lambda data: data.replace(b'\n"pins"', b'\n<<<<<<< HEAD\n"pins"'), ":3: the baseline has a merge"),
    "a later version": (lambda data: data.replace(b'"schema": 1', b'"schema": 2'), "a newer release"),
    "no reason": (
        lambda data: data.replace(
            b'"approvals": [', b'"approvals": [{"name":"a","file":"b","rule":"c","old":"d","new":"e","reason":" "}'
        ),
        "approvals[0].reason",
    ),
}


@pytest.mark.parametrize("case", CORRUPTIONS)
def test_corrupt_baseline_error_names_file(shared_workspace, case):
    corrupt, message = CORRUPTIONS[case]
    with pytest.raises(InputError) as error_info:
        parse_baseline(corrupt((shared_workspace.root / BASELINE_FILE).read_bytes()))
    assert str(error_info.value).startswith(BASELINE_FILE) and message in str(error_info.value)


def test_corrupt_baseline_fails_and_is_not_overwritten(copied_workspace):
    copied_workspace.commit_changes({BASELINE_FILE: "{"})
    assert "damaged" in copied_workspace.run_check("--update", exit_code=2).stderr
    assert "damaged" in run_cli("lint", "--staged", "-d", copied_workspace.root, exit_code=2).stderr
    assert copied_workspace.read_text(BASELINE_FILE) == "{"
    run_git(copied_workspace.repository_root, "revert", "--no-edit", "HEAD")
    assert f"HEAD~:{BASELINE_FILE}" in copied_workspace.run_check("--base", "HEAD~", exit_code=2).stderr


def test_symlinked_policy_is_rejected(copied_workspace):
    (copied_workspace.root / POLICY_FILE).rename(copied_workspace.root / "lock = []")
    (copied_workspace.root / POLICY_FILE).symlink_to("lock = []")
    assert "symbolic link" in copied_workspace.run_check(exit_code=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nallowed_axioms = []", ":2: unknown key `allowed_axioms`; the nearest is `allowed-axioms`"),
        ("Draft = []", ":1: unknown key `Draft`; the nearest is `drafts`"),
        ("[check]\nlock = []", ":1: unknown key `check`"),
        ('lock = "a"', ":1: `lock` must be a list of strings"),
        ('require-update = "no"', ":1: `require-update` must be true or false"),
        ('allowed-axioms = ["sorryAx"]', ":1: `sorryAx` cannot be allowed"),
        ('checkers = [" "]', ":1: `checkers` contains an empty command"),
        ('[solutions]\nA.lean = "a"', ":1: `solutions` must be a table from quoted file paths"),
        ('[solutions]\n"A" = "a"', ":2: `A` in `[solutions]` is not the path"),
        ('[solutions]\nlock = ["a"]', ":2: `lock` is inside the `[solutions]` table"),
        ("\n\nlock = [", ":3: this is not valid TOML"),
        ("lock = [“a”]", "LEFT DOUBLE QUOTATION MARK"),
    ],
)
def test_invalid_policy_error_has_line(text, message):
    with pytest.raises(InputError) as error_info:
        parse_policy(text.encode())
    assert message in str(error_info.value)


def test_policy_accepts_non_breaking_spaces():
    assert parse_policy('\xa0\xa0lock\xa0=\xa0["a"]\r\n'.encode()) == Policy(extra_locked_names=("a",))


def test_ignore_matches_directories_files_and_globs():
    policy = Policy(ignore=("./Ignored/", "Old\\Notes", "*.scratch.lean", "One.lean"))
    files = [
        "Ignored/A/B.lean",
        "Old/Notes/C.lean",
        "A/x.scratch.lean",
        "One.lean",
        "IgnoredSibling/A.lean",
        "A/One.lean",
    ]
    assert list(map(policy.is_ignored, files)) == [True] * 4 + [False] * 2


def test_documented_policy_sets_every_key():
    example = (REPOSITORY / "docs/configuration.md").read_text(encoding="utf-8").split("```")[1].removeprefix("toml")
    assert parse_policy(example.encode()).allowed_axioms == Policy().allowed_axioms
    assert tuple(tomli.loads(example)) == Policy.__struct_encode_fields__
