"""Add names to `drafts` in `leanscaffold.toml`, preserving the file's comments, layout and line endings.

A draft is a target whose statement the gate does not lock.
"""

import codecs
from collections.abc import Sequence

lazy import tomlkit

from leanscaffold.errors import InputError
from leanscaffold.layout import POLICY_FILE
from leanscaffold.util.files import decode_text
from leanscaffold.util.templates import render_template
from leanscaffold.workspace.policy import parse_policy


def add_drafts(content: bytes | None, names: Sequence[str]) -> bytes:
    """Return `content`, or a new policy file, with `names` at the start of `drafts`."""
    if content is None:
        return render_template("workspace/policy.toml.jinja", drafts=names).encode()
    listed_names = set(parse_policy(content).unlocked_targets)
    names = [name for name in names if name not in listed_names]
    if not names:
        return content
    try:
        document = tomlkit.parse(decode_text(content, POLICY_FILE).replace("\r\n", "\n"))
    except tomlkit.exceptions.ParseError as error:
        raise InputError(f"`drafts` cannot be edited: {error}", file=POLICY_FILE, line=error.line) from error
    # The array's text is extended and parsed once, since tomlkit's `append` takes time linear in its length.
    array_text = document["drafts"].as_string() if "drafts" in document else "[\n]"
    existing_elements = array_text[1:]
    separator = "" if existing_elements.startswith("\n") else "\n"
    new_elements = "".join(f"\n  {tomlkit.string(name).as_string()}," for name in names)
    document["drafts"] = tomlkit.array(f"[{new_elements}{separator}{existing_elements}")
    text = document.as_string().replace("\n", "\r\n") if b"\r\n" in content else document.as_string()
    return (codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b"") + text.encode()
