"""Render the GitHub Actions workflow that `init` writes."""

import json
import re
from importlib.metadata import distributions
from urllib.parse import urlsplit

from leanscaffold.errors import InputError
from leanscaffold.layout import MAX_SHARDS
from leanscaffold.util.templates import render_template

WORKFLOW_FILE = ".github/workflows/leanscaffold.yml"


def render_workflow_files(*, shards: int = 1) -> dict[str, str]:
    """Map the path of each workflow file, relative to the repository root, to its text."""
    if not 1 <= shards <= MAX_SHARDS:
        raise InputError(f"a workflow can have 1 to {MAX_SHARDS} shards, not {shards}")
    # Unlike `distribution`, this does not import the `email` package to parse the metadata.
    direct_urls = (distribution.read_text("direct_url.json") for distribution in distributions(name="leanscaffold"))
    pip_requirement = get_pip_requirement(next(direct_urls, None))
    return {WORKFLOW_FILE: render_template("ci/workflow.yml.jinja", shards=shards, source=pip_requirement)}


def get_pip_requirement(direct_url: str | None) -> str | None:
    """Return a pip requirement for the commit in `direct_url`, the text of pip's `direct_url.json`, if it has one."""
    direct_url_fields = json.loads(direct_url or "{}")
    vcs_info = direct_url_fields.get("vcs_info", {})
    url = urlsplit(direct_url_fields.get("url", ""))
    if vcs_info.get("vcs") != "git" or url.scheme != "https":
        return None
    host = url.netloc.rpartition("@")[2]  # without credentials
    pip_requirement = f"git+https://{host}{url.path}@{vcs_info['commit_id']}"
    # The requirement is written into a quoted YAML string.
    return pip_requirement if re.fullmatch(r"[\w+:/.@%~-]+", pip_requirement) else None
