"""`schema`: the JSON Schema of each machine-readable document."""

from typing import Any

import msgspec

from leanscaffold.errors import InputError
lazy from leanscaffold.gate.baseline import Baseline
lazy from leanscaffold.model.candidates import VerifyResult
lazy from leanscaffold.model.explanation import Explanation
lazy from leanscaffold.model.findings import GateResult
lazy from leanscaffold.model.library import ExportResult, InitResult, PullResult, SearchResult
lazy from leanscaffold.model.report import Report
lazy from leanscaffold.model.rewrite import BundleResult, ExtractResult
lazy from leanscaffold.model.sources import Parsed
lazy from leanscaffold.scaffold.solution_template.solution_file import SolutionFile


def get_document_types() -> dict[str, type]:
    """Return the type of each command's JSON output, and that of the baseline file."""
    # `Parsed` has the missions and items that `parse` read from its sources.
    return {
        "status": Report,
        "check": GateResult,
        "why": Explanation,
        "parse": Parsed,
        "verify": VerifyResult,
        "init": InitResult,
        "solve": SolutionFile,
        "extract": ExtractResult,
        "bundle": BundleResult,
        "search": SearchResult,
        "pull": PullResult,
        "export": ExportResult,
        "baseline": Baseline,
    }


def build_json_schema(document: str) -> dict[str, Any]:
    """Return the JSON Schema of `document`, which is a key of `get_document_types`."""
    document_types = get_document_types()
    if document not in document_types:
        raise InputError(
            f"no document is named {document!r}", hint=f"Valid document names: {', '.join(document_types)}."
        )
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(document_types[document])}
