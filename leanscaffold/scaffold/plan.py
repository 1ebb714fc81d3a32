"""Plan the change to each file of a workspace. This module writes nothing."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from copy import replace

from leanscaffold.layout import MANIFEST_FILE, MAX_SHARDS, POLICY_FILE, TOOLCHAIN_FILE, find_lakefile
from leanscaffold.model.sources import Item
from leanscaffold.scaffold.drafts import add_drafts
from leanscaffold.scaffold.items import is_unedited_placeholder, parse_item_file, render_item
from leanscaffold.scaffold.merge import check_slug_collision, has_same_code, merge_metadata
from leanscaffold.scaffold.workflow import render_workflow_files
from leanscaffold.scaffold.writer import STAGING_DIRECTORY, FileChange, WorkspaceWriter, decode_file
from leanscaffold.syntax.item_code import find_theorem_by_slug, join_code
from leanscaffold.util.templates import render_template
from leanscaffold.workspace.pins import Pins

LEAN_LIBRARIES = ("Definitions", "Theorems", "Solutions")

_PACKAGE_NAME = "prove2me"
_RELEASED_README_HASHES = ("f85585343e891067",)  # SHA-256 prefixes of the README.md of earlier releases


def plan_item_change(writer: WorkspaceWriter, item: Item) -> FileChange:
    """Plan the file of a theorem or definition. An unedited placeholder is replaced; a header may gain fields."""
    change = writer.plan_creation(item.file, render_item(item))
    if change.outcome != "conflict" or not change.previous_content:
        return change
    text = decode_file(change.previous_content)
    existing_item = parse_item_file(text, item.file)
    if existing_item is None:  # The file has no header.
        name = find_theorem_by_slug(text, item.name) if item.kind == "theorem" else None
        existing_item = replace(item, name=name or item.name, code=join_code(text), origin=item.file, line=1)
        check_slug_collision(item, existing_item)
        return FileChange(item.file, "unchanged" if existing_item.code == item.code else "conflict")
    check_slug_collision(item, existing_item)
    if is_unedited_placeholder(existing_item, text):
        has_only_slug = item.placeholder and "." not in item.name
        merged_item = merge_metadata(existing_item, item) if has_only_slug else merge_metadata(item, existing_item)
    elif has_same_code(existing_item, item) and text == render_item(existing_item):
        merged_item = merge_metadata(existing_item, item)
    else:
        return FileChange(item.file, "unchanged" if existing_item.code == item.code else "conflict")
    if (merged_text := render_item(merged_item)) == text:
        return FileChange(item.file, "unchanged")
    return writer.plan_update(item.file, change.previous_content, merged_text.encode())


def plan_policy_change(writer: WorkspaceWriter, new_drafts: Sequence[str]) -> FileChange | None:
    """Plan adding `new_drafts` to the policy's `drafts`, the targets whose statements the gate does not lock."""
    previous_content = writer.read_file(POLICY_FILE)
    if not new_drafts:
        return None if previous_content is None else FileChange(POLICY_FILE, "unchanged")
    content = add_drafts(previous_content, new_drafts)
    if previous_content is None:
        return FileChange(POLICY_FILE, "created", content)
    return writer.plan_update(POLICY_FILE, previous_content, content)


def plan_workflow_changes(writer: WorkspaceWriter, shards: int | None) -> Iterator[FileChange]:
    """Plan the CI workflow. An unedited workflow keeps its shard count unless `shards` is given."""
    for file, text in render_workflow_files(shards=shards or 1).items():
        change = writer.plan_creation(file, text)
        if change.outcome == "conflict" and (previous_content := change.previous_content):
            existing_text = decode_file(previous_content)
            shard_counts = {1, *map(int, re.findall(r"/([1-9]\d{0,2})\b", existing_text))}
            generated_texts = (
                render_workflow_files(shards=shard_count).get(file)
                for shard_count in shard_counts
                if shard_count <= MAX_SHARDS
            )
            if existing_text in generated_texts:
                change = writer.plan_update(file, previous_content, text.encode() if shards else previous_content)
        yield change


def plan_project_changes(writer: WorkspaceWriter, pins: Pins) -> Iterator[FileChange]:
    """Plan the project files. The lakefile is last, so that after a killed run the workspace still counts as new."""
    readme_change = writer.plan_creation("README.md", render_template("workspace/README.md.jinja"))
    readme_hash = hashlib.sha256(decode_file(readme_change.previous_content or b"").encode()).hexdigest()
    yield (
        FileChange(readme_change.file, "unchanged")
        if readme_hash.startswith(_RELEASED_README_HASHES)
        else readme_change
    )
    gitignore = render_template("workspace/gitignore.jinja", staging_directory=STAGING_DIRECTORY)
    yield writer.plan_creation(".gitignore", gitignore)
    lakefile = find_lakefile(writer.root)
    for lean_library in LEAN_LIBRARIES:  # Lake requires the directories, and git does not track an empty one.
        if lakefile is None or not (writer.root / lean_library).exists():
            yield writer.plan_creation(f"{lean_library}/.gitkeep", "")
    toolchain_change = writer.plan_creation(TOOLCHAIN_FILE, f"{pins.toolchain}\n")
    if lakefile:  # The pins were read from these files, so a difference in their text is not a conflict.
        yield toolchain_change if toolchain_change.outcome == "created" else FileChange(TOOLCHAIN_FILE, "unchanged")
        pin_files = (file for file in (MANIFEST_FILE, lakefile.name) if (writer.root / file).exists())
        yield from (FileChange(file, "unchanged") for file in pin_files)
        return
    yield toolchain_change
    if manifest := pins.render_manifest(_PACKAGE_NAME):
        yield writer.plan_creation(MANIFEST_FILE, manifest)
    url = json.dumps(pins.mathlib_url, ensure_ascii=False)  # A JSON string is a valid TOML string.
    template_variables = {
        "package": _PACKAGE_NAME,
        "libraries": LEAN_LIBRARIES,
        "mathlib": pins.mathlib,
        "mathlib_url": url,
    }
    yield writer.plan_creation("lakefile.toml", render_template("workspace/lakefile.toml.jinja", **template_variables))
