"""Fetching missing items from a directory or site with Formalpedia's layout."""

import json
import threading

import pytest

from tests.library.loopback import serve_directory
from tests.library.workspaces import (
    get_missing_reasons,
    list_lean_files,
    make_definition,
    make_page,
    make_solution,
    make_theorem,
    run_init,
)
from tests.support import run_cli, write_files

TOP_MODULE, MIDDLE_MODULE, LEMMA_MODULE = "Definitions.Def_Top", "Definitions.Def_Middle", "Theorems.Thm_A_lemma"
ITEM_FILES = (
    make_definition("Top", MIDDLE_MODULE, LEMMA_MODULE)
    | make_definition("Middle", TOP_MODULE)
    | make_theorem("A.lemma", MIDDLE_MODULE)
)
ALL_FILES = {*ITEM_FILES, "Theorems/Thm_goal.lean"}


@pytest.fixture
def library(tmp_path):
    write_files(tmp_path, {"page.txt": make_page("goal", TOP_MODULE)})
    write_files(tmp_path / "library/envs/0df444a", ITEM_FILES | make_definition("Unused"))
    write_files(tmp_path / "library/envs/c5ea003", make_definition("Top", code="def older := 1"))
    return tmp_path / "library"


@pytest.mark.parametrize("subdirectory", ["", "envs/0df444a"])
def test_imports_are_followed_transitively_through_cycle(subdirectory, library, tmp_path):
    assert not run_init(tmp_path / "w", "page.txt", "--library", library / subdirectory, "--offline")["missing"]
    assert list_lean_files(tmp_path / "w") == ALL_FILES


def test_items_come_from_stated_mathlib_commit(library, tmp_path):
    write_files(tmp_path, {"page.txt": make_page("goal", TOP_MODULE, MIDDLE_MODULE, mathlib="c5ea003")})
    assert list(get_missing_reasons(run_init(tmp_path / "w", "page.txt", "--library", library))) == [MIDDLE_MODULE]
    assert "def older" in (tmp_path / "w/Definitions/Def_Top.lean").read_text()
    mismatched_result = run_init(tmp_path / "x", "page.txt", "--library", library / "envs/0df444a")
    assert "is for Mathlib 0df444a, not c5ea003" in get_missing_reasons(mismatched_result)[TOP_MODULE]


def test_source_overrides_library(library, tmp_path):
    run_init(
        tmp_path / "w",
        "page.txt",
        write_files(tmp_path / "user_defined", make_definition("Top", code="def user_defined := 1")),
        "--library",
        library,
    )
    assert list_lean_files(tmp_path / "w") == {"Theorems/Thm_goal.lean", "Definitions/Def_Top.lean"}
    assert "def user_defined" in (tmp_path / "w/Definitions/Def_Top.lean").read_text()


def test_second_run_replaces_only_unedited_placeholder(library, tmp_path):
    root = tmp_path / "w"
    write_files(tmp_path, {"page.txt": make_page("goal", MIDDLE_MODULE, "Definitions.Def_Unused")})
    assert len(run_init(root, "page.txt")["missing"]) == 2
    edited = root / "Definitions/Def_Unused.lean"
    edited.write_text(edited_text := edited.read_text() + "def user_defined := 1\n")
    run_init(root, "page.txt", "--library", library)
    assert "def Middle" in (root / "Definitions/Def_Middle.lean").read_text() and list_lean_files(root) > ALL_FILES
    assert edited.read_text() == edited_text


def test_downloads_are_cached_and_forbidden_offline(library, start_server, tmp_path):
    server = start_server(serve_directory(library))
    assert (
        "--offline"
        in get_missing_reasons(run_init(tmp_path / "a", "page.txt", "--library", server.url, "--offline"))[TOP_MODULE]
    )
    assert not server.requests
    run_init(tmp_path / "b", "page.txt", "--library", server.url)
    run_init(tmp_path / "c", "page.txt", "--library", server.url + "/")
    assert len(server.requests) == len(ITEM_FILES) and list_lean_files(tmp_path / "c") == ALL_FILES

    for cache_file in tmp_path.glob("cache/leanscaffold/downloads/items/*"):
        cache_file.write_text('{"items": [')
    assert not run_init(tmp_path / "d", "page.txt", "--library", server.url)["missing"]


def test_imports_are_fetched_in_parallel(start_server, tmp_path):
    names, barrier = ["A", "B", "C", "D"], threading.Barrier(4, timeout=30)
    serve_file = serve_directory(
        write_files(
            tmp_path / "library/envs/0df444a",
            {file: text for name in names for file, text in make_definition(name).items()},
        ).parents[1]
    )
    server = start_server(lambda request: (barrier.wait(), serve_file(request))[1])
    write_files(tmp_path, {"page.txt": make_page("goal", *(f"Definitions.Def_{name}" for name in names))})
    assert not run_init(tmp_path / "w", "page.txt", "--library", server.url)["missing"] and not barrier.broken


def test_unreachable_library_reports_missing_items(library, start_server, tmp_path):
    server = start_server()
    server.close()
    result = run_cli("init", "page.txt", "--dir", "w", "--library", server.url.replace("//", "//me:secret@"))
    assert TOP_MODULE in result.stderr and "unreachable" in result.stderr and "secret" not in result.stderr
    assert "unreachable" in run_init(tmp_path / "x", "A.lemma", "--library", server.url, exit_code=3)


@pytest.mark.parametrize(("scheme", "cause"), [("socks5", "unreachable"), ("socks", "proxy variable")])
def test_broken_proxy_is_reported(scheme, cause, library, start_server, tmp_path):
    server = start_server()
    server.close()
    proxy = {"ALL_PROXY": server.url.replace("http", scheme)}
    assert (
        cause
        in get_missing_reasons(run_init(tmp_path / "w", "page.txt", "--library", server.url, env=proxy))[TOP_MODULE]
    )


def test_malformed_file_fails_only_its_item(tmp_path):
    malformed_contents = {
        "Html": "<!doctype html><title>Sign in</title>",
        "Binary": b"\xff\xfe\x00",
        "Misfiled": make_definition("Other")["Definitions/Def_Other.lean"],
        "Truncated": "-- Prove2me | Definitions.Def_Truncated\n-- name    : Truncated\n",
    }
    crlf_files = {file: "\ufeff" + text.replace("\n", "\r\n") for file, text in make_definition("Good").items()}
    write_files(
        tmp_path / "library",
        crlf_files | {f"Definitions/Def_{name}.lean": data for name, data in malformed_contents.items()},
    )
    write_files(
        tmp_path,
        {"page.txt": make_page("goal", *(f"Definitions.Def_{name}" for name in (*malformed_contents, "Good")))},
    )
    missing = get_missing_reasons(run_init(tmp_path / "w", "page.txt", "--library", "library"))
    assert (
        all(f"Def_{name}.lean" in missing.pop(f"Definitions.Def_{name}") for name in malformed_contents) and not missing
    )
    assert (tmp_path / "w/Definitions/Def_Good.lean").read_bytes().endswith(b"\ndef Good := 1\n")


def test_solutions_are_attributed_by_header(library, tmp_path):
    solution_files = (
        make_solution("A.lemma", 1, "Definitions.Def_Unused")
        | make_solution("A.lemma_2", 1)
        | make_solution("A.lemma", 3)
    )
    write_files(library / "envs/0df444a", solution_files)
    run_init(tmp_path / "w", "A.lemma", "--library", library, "--solutions")
    expected = {"Solutions/Sol_A_lemma.lean", "Solutions/Sol_A_lemma_3.lean", "Definitions/Def_Unused.lean"}
    assert list_lean_files(tmp_path / "w") == {*ITEM_FILES, *expected}


def test_theorem_url_is_resolved_through_index(library, tmp_path):
    identifier = "03d1c6ef-0000-4000-8000-4d0d2eae8eef"
    write_files(library / "envs/0df444a", {"index-000.jsonl": json.dumps({"id": identifier, "module": LEMMA_MODULE})})
    run_init(tmp_path / "w", f"https://prove2.me/theorems/{identifier}", "--library", library)
    assert list_lean_files(tmp_path / "w") == set(ITEM_FILES)


@pytest.mark.parametrize("location", ["absent", "ftp://example.invalid/library", "http://[bad"])
def test_invalid_library_location_is_rejected(location, library, tmp_path):
    assert location in run_init(tmp_path / "w", "page.txt", "--library", location, "--offline", exit_code=2)
    assert not (tmp_path / "w").exists()
