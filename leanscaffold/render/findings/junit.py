"""Render findings as JUnit XML: a test case for each finding, and one more if the run passed."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from leanscaffold.model.findings import Finding, GateResult
from leanscaffold.render.escape import escape_control_characters, to_single_line
from leanscaffold.render.findings.text import get_repository_path, truncate_text


def render_junit(result: GateResult, workspace_prefix: str) -> bytes:
    name = f"leanscaffold {result.command}"
    suites = Element("testsuites", name=name)
    suite = SubElement(suites, "testsuite", name=name)
    suite.extend([_build_test_case(finding, workspace_prefix) for finding in result.findings])
    if result.passed:  # JUnit consumers treat a file without test cases as a failed run
        SubElement(suite, "testcase", classname="leanscaffold", name=result.command)
    for element in (suites, suite):
        element.set("tests", str(len(suite)))
        for tag in ("failure", "error"):
            element.set(f"{tag}s", str(len(suite.findall(f"testcase/{tag}"))))
    indent(suites)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(suites, "unicode").encode(errors="replace") + b"\n"


def _build_test_case(finding: Finding, workspace_prefix: str) -> Element:
    file = to_single_line(get_repository_path(workspace_prefix, finding.file))
    summary = truncate_text(to_single_line(finding.message), 200)
    name = f"{file}:{finding.line}: {summary}"  # JUnit consumers merge test cases with equal names
    case = Element("testcase", classname=finding.rule, name=name, file=file, line=str(finding.line))
    if finding.severity == "error":
        # In JUnit, `failure` is a failed assertion, and `error` is a test that could not finish.
        body = SubElement(
            case, "error" if finding.rule == "unchecked" else "failure", type=finding.rule, message=summary
        )
    else:
        body = SubElement(case, "system-out")
    body.text = escape_control_characters(f"{finding.message}\nhint: {finding.hint}")
    return case
