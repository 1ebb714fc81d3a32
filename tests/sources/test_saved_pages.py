"""A page that a browser or a converter saved gives the same item as its paste."""

import json
import quopri
import re
from copy import replace
from html import escape

import pytest
from markdown_it import MarkdownIt

from leanscaffold.errors import InputError
from leanscaffold.model.sources import InMemorySource
from leanscaffold.progress import Progress
from leanscaffold.sources.read import read_sources
from tests.sources.samples import FIXTURE_DIRECTORY, SAMPLE_MISSIONS
from tests.support import run_cli, write_files

SAVED_FILES = {path.name: path.read_bytes() for path in sorted(FIXTURE_DIRECTORY.glob("saved/*"))}
HTML, PASTED_TEXT = SAVED_FILES["page.html"], SAVED_FILES["paste.txt"].decode()


def make_mhtml_archive(html, content_type=b"text/html"):
    """Return `html` as MHTML, followed by a binary resource."""
    return (
        b'From: <Saved by a browser>\nContent-Type: multipart/related;\n\tboundary="part"\n\n'
        b"--part\nContent-Type: %b\nContent-Transfer-Encoding: quoted-printable\n\n%b\n"
        b"--part\nContent-Type: image/png\nContent-Transfer-Encoding: binary\n\n\x89PNG\0\n--part--\n"
    ).replace(b"\n", b"\r\n") % (content_type, quopri.encodestring(html))


def read_bytes(data):
    return read_sources([InMemorySource("page", data)], Progress())


def read_items(data):
    return [replace(item, line=1) for item in read_bytes(data).items]


PAGE_BYTES_BY_FORMAT = {
    **SAVED_FILES,
    "MHTML": make_mhtml_archive(HTML),
    "HTML fragment": HTML[HTML.index(b"<main>") :],
    "HTML in UTF-16": HTML.decode().encode("utf-16"),
    "HTML without pre": re.sub(rb"<pre><code>(.*)<br>(.*)</code></pre>", rb"<div>\1\n\2</div>", HTML),
    "text in an HTML wrapper": f'<html><div style="white-space: pre-wrap">{escape(PASTED_TEXT)}'.encode(),
    "UTF-16 LE": f"\ufeff{PASTED_TEXT}".replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": f"\ufeff{PASTED_TEXT}".encode("utf-16-be"),
    "terminal color codes": "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in PASTED_TEXT.splitlines()).encode(),
    "escaped code without a fence": ("# " + re.sub(r"[_*]", r"\\\g<0>", PASTED_TEXT)).encode(),
}


@pytest.mark.parametrize("file_format", PAGE_BYTES_BY_FORMAT)
def test_saved_page_equals_paste(file_format):
    (expected,) = read_items(PASTED_TEXT.encode())
    assert (expected.title, expected.author) == ("Doubling *never* shrinks", "ada_l")
    assert read_items(PAGE_BYTES_BY_FORMAT[file_format]) == [expected]


def test_utf16_on_standard_input(tmp_path):
    with (write_files(tmp_path, {"page.txt": PAGE_BYTES_BY_FORMAT["UTF-16 LE"]}) / "page.txt").open("rb") as stream:
        output = run_cli("parse", "-", "--offline", "--format", "json", stdin=stream).stdout
    assert [item["name"] for item in json.loads(output)["items"]] == ["Twice.le_double"]


def test_directory_skips_resources_of_saved_page(tmp_path):
    write_files(tmp_path, {"saved/page.html": HTML, "saved/page_files/data.json": b"\xff"})
    (item,) = read_sources(["saved"], Progress(), tmp_path).items
    assert item.origin == "saved/page.html"


@pytest.mark.parametrize("name", SAMPLE_MISSIONS)
def test_mission_saved_as_html(name):
    html = MarkdownIt().enable("table").render(SAMPLE_MISSIONS[name])
    (expected,), (actual,) = (read_bytes(text.encode()).missions for text in (SAMPLE_MISSIONS[name], f"<html>{html}"))
    assert [section.role for section in actual.sections] == [section.role for section in expected.sections]
    assert (len(actual.targets), len(actual.references)) == (len(expected.targets), len(expected.references))


@pytest.mark.parametrize("name", SAMPLE_MISSIONS)
def test_mission_with_underlined_headings(name):
    text = re.sub(r"(?m)^## (.*)", r"\1\n-----", SAMPLE_MISSIONS[name])
    assert (
        read_bytes(text.encode()).missions[0].targets == read_bytes(SAMPLE_MISSIONS[name].encode()).missions[0].targets
    )


def test_mission_table_without_borders():
    text = re.sub(r"(?m)^\| ?| ?\|$", "", SAMPLE_MISSIONS["table"])
    (mission,) = read_bytes(text.encode()).missions
    assert [target.title for target in mission.targets[1:]] == ["No new triangle", "Upper bound", "Lower bound"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (HTML[: HTML.index(b":= by")], "page: the Lean code is truncated"),
        (b"<html><body><div id=root></div><script>load()</script>", "page:1: no theorem"),
        (b"<html>" + b"<div>" * 1000, "nested deeper than the limit"),
        (make_mhtml_archive(HTML, b"image/gif"), "has no HTML document"),
    ],
    ids=["truncated", "not rendered", "deep", "archive without HTML"],
)
def test_bad_saved_page_is_rejected(data, message):
    with pytest.raises(InputError, match=message):
        read_bytes(data)
