"""On generated files, the outline has the names, spans, bodies and sorries that Lean finds."""

import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given

from leanscaffold.syntax.outline import read_outline
from tests.syntax.strategies import generate_valid_file, make_hypothesis_settings

KEYWORDS_WITH_BODY = ("theorem", "def", "abbrev", "instance", "example")


@pytest.fixture(scope="module")
def query_lean():
    """Return a function that gives Lean's outline of a text, from one Lean process."""
    command = ["lean", "--run", Path(__file__).with_name("Outline.lean")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send_text(text):
            print(json.dumps(text, ensure_ascii=False), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield send_text


def summarize_outline(text):
    def get_byte_offset(offset):
        return len(text[:offset].encode())

    outline = read_outline(text)
    declarations = [
        {
            "name": declaration.name,
            "start": get_byte_offset(declaration.start),
            "body": get_byte_offset(declaration.signature_end) if declaration.keyword in KEYWORDS_WITH_BODY else None,
            "end": get_byte_offset(declaration.end),
        }
        for declaration in outline.declarations
    ]
    sorries = [get_byte_offset(sorry.offset) for sorry in outline.sorries]
    return {"declarations": declarations, "sorries": sorries, "errors": []}


@make_hypothesis_settings(40)
@given(text=generate_valid_file())
def test_outline_matches_lean(query_lean, text):
    assert summarize_outline(text) == query_lean(text)


def get_positions(text):
    outline = read_outline(text)
    declaration_lines = [(declaration.name, declaration.line) for declaration in outline.declarations]
    return declaration_lines, [(sorry.line, sorry.column) for sorry in outline.sorries]


@make_hypothesis_settings(50)
@given(generate_valid_file())
def test_crlf_and_byte_order_mark_keep_positions(text):
    assert get_positions("\ufeff" + text.replace("\n", "\r\n")) == get_positions(text)
