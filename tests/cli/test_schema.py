"""`leanscaffold schema`."""

import json
import shutil

import jsonschema
import pytest

from leanscaffold.api.schemas import build_json_schema, get_document_types
from tests.library.workspaces import make_index
from tests.support import REPOSITORY, run_cli, write_files


@pytest.mark.parametrize("document", get_document_types())
def test_schema_is_valid(document):
    jsonschema.Draft202012Validator.check_schema(build_json_schema(document))


def test_unknown_document_lists_the_valid_names():
    assert "bundle, search" in run_cli("schema", "nothing", exit_code=2).stderr


def test_outputs_validate_against_their_schemas(tmp_path):
    shutil.copy(REPOSITORY / "docs/examples/page.txt", tmp_path)
    write_files(tmp_path / "formalpedia", make_index([("Euler.sum", "A sum", "Euler")]))
    environment_variables = {"LEANSCAFFOLD_LIBRARY": str(tmp_path / "formalpedia")}
    for command_line in (
        "init page.txt --no-mathlib",
        "solve le_double",
        "search sum",
        "pull",
        "export --no-solutions",
    ):
        arguments = command_line.split()
        output = run_cli(*arguments, "--offline", "--format", "json", cwd=tmp_path, env=environment_variables).stdout
        jsonschema.validate(json.loads(output), json.loads(run_cli("schema", arguments[0]).stdout))
