"""The local index: searching it, updating it, and recovering it."""

import json

import pytest

from leanscaffold.api.search import search_library
from leanscaffold.config import Config
from leanscaffold.errors import EnvironmentFailure, InputError
from tests.library.loopback import serve_directory
from tests.library.workspaces import make_index
from tests.support import run_cli, write_files

FIRST_INDEX_FILE_ROWS = [
    ("GridTilings.count", "Theorem 1 — dominoes tile a strip", "Müller, Tilings, arXiv:2101.00001v2"),
    ("GridTilings.count_odd", "Lemma 2 — odd strips, \x1b[31mcount", "Müller, Tilings", "Proved"),
]
SECOND_INDEX_FILE_ROWS = [("Queues.little", "Little's law", "Author, Queues")]


@pytest.fixture
def library(tmp_path):
    write_files(
        tmp_path / "library/envs/0df444a", make_index(FIRST_INDEX_FILE_ROWS) | make_index(SECOND_INDEX_FILE_ROWS, 1)
    )
    return tmp_path / "library"


def search_names(words, library, offline=False, **options):
    result = search_library(words, Config.from_environment(offline=offline), library=library, **options)
    return [hit.name for hit in result.results]


def test_search_matches_names_titles_and_sources(library):
    assert search_names("GridTilings.count", library) == ["GridTilings.count", "GridTilings.count_odd"]
    assert search_names("grid muller domino", library) == ["GridTilings.count"]
    assert search_names("arXiv:2101.00001", library) == ["GridTilings.count"]
    assert search_names("strip", library, status="proved") == ["GridTilings.count_odd"]
    assert search_names('little" OR title:* NEAR(', library) == []
    with pytest.raises(InputError, match="1 to 64 words"):
        search_names("* -", library)


def test_cli_prints_text_and_json(library):
    text = run_cli("search", "odd", "--library", library).stdout
    assert "GridTilings.count_odd  [Proved]" in text and "\x1b" not in text
    result = json.loads(run_cli("search", "tilings", "--limit", "1", "--library", library, "--format", "json").stdout)
    assert (result["total"], len(result["results"]), result["mathlib"]) == (2, 1, "0df444a")


def test_remote_index_is_downloaded_once_and_works_offline(library, start_server):
    server = start_server(serve_directory(library))
    with pytest.raises(EnvironmentFailure, match="--offline"):
        search_names("little", server.url, offline=True)
    assert search_names("little", server.url) == ["Queues.little"]
    server.requests.clear()
    assert search_names("little", server.url, mathlib="0df444a") == search_names("law", server.url, offline=True)
    assert not server.requests
    server.close()
    assert search_names("little", server.url, refresh=True) == ["Queues.little"]


def test_update_transfers_only_changed_index_files(library, start_server):
    serve_file, transferred_files = serve_directory(library), []

    def handle_request(request):
        response = serve_file(request)
        transferred_files.extend([request.path.rpartition("/")[2]] if response[0] == 200 else [])
        return response

    server = start_server(handle_request)
    search_names("little", server.url)
    transferred_files.clear()
    write_files(library / "envs/0df444a", make_index([("Queues.pasta", "Arrivals see averages", "Author, Queues")], 1))
    assert search_names("queues", server.url, refresh=True) == ["Queues.pasta"]
    assert transferred_files == ["index-001.jsonl"]
    assert len(search_names("tilings", server.url)) == 2


def test_rows_can_move_change_and_disappear(library):
    search_names("little", library)
    (library / "envs/0df444a/index-001.jsonl").unlink()
    write_files(
        library / "envs/0df444a", make_index([("Queues.little", "Mean length", "", "Proved"), FIRST_INDEX_FILE_ROWS[0]])
    )
    assert search_names("length", library, status="Proved") == ["Queues.little"]
    assert search_names("law", library) == search_names("odd", library) == []


def test_interrupted_download_is_not_used_and_resumes(library, start_server):
    serve_file = serve_directory(library)
    server = start_server(lambda request: (200, "<html>") if "001" in request.path else serve_file(request))
    with pytest.raises(EnvironmentFailure, match=r"index-001\.jsonl:1"):
        search_names("tilings", server.url)
    server.handler = serve_file
    assert len(search_names("tilings", server.url)) == 2 and search_names("little", server.url)


def test_corrupt_database_is_rebuilt(library, tmp_path):
    search_names("little", library)
    (database,) = tmp_path.glob("cache/leanscaffold/downloads/indexes/*.sqlite3")
    database.write_bytes(b"corrupt" * 1000)
    assert search_names("little", library) == ["Queues.little"]
