"""Convert items to workspace files and back. `sources.export` reads a rendered file as the same item."""

from copy import replace

from leanscaffold.errors import InputError
from leanscaffold.layout import get_module_file
from leanscaffold.library.formalpedia import parse_item_module
from leanscaffold.model.sources import Item, ItemKind
from leanscaffold.scaffold.writer import WorkspaceWriter, decode_file
from leanscaffold.sources.export import read_export
from leanscaffold.syntax.item_code import (
    UNQUOTED_NAME_PATTERN,
    get_imports,
    join_code,
    normalize_newlines,
    validate_name,
)
from leanscaffold.syntax.metadata import PLACEHOLDER_MARK
from leanscaffold.util.templates import render_template


def render_item(item: Item) -> str:
    """Return the content of the item's file, which always starts with a `-- Prove2me |` header."""
    return f"{render_header(item)}\n{item.code}"


def render_header(item: Item) -> str:
    subject, status = item.module, item.platform_status
    if item.kind == "solution":
        subject = f"solution {item.number} for {item.name}"
        status = status and f"{status}   ({'disprove' if item.disproof else 'prove'})"
    # `position` is an item's index among the targets of its mission.
    single_line_fields = {
        "name": None if item.kind == "solution" else item.name,
        "placeholder": "yes" if item.placeholder else None,
        "status": status,
        "author": item.author and f"@{item.author}",
        "created": item.created,
        "url": item.url,
        "mathlib": item.mathlib,
        "lean": item.toolchain,
        "tags": item.tags,
        "mission": item.mission,
        "role": item.role,
        "position": str(item.position) if item.role else None,
    }
    # An item's `text` is its informal statement, and its `source` the work that it cites.
    # An item's `review` is the text of its statement's review on Prove2Me, such as who endorsed it.
    multiline_fields = {"title": item.title, "statement": item.text, "source": item.source, "review": item.review}
    return render_template(
        "workspace/header.lean.jinja",
        subject=subject,
        line_fields=[
            (key, normalize_newlines(value).replace("\n", " ")) for key, value in single_line_fields.items() if value
        ],
        block_fields=[(key, normalize_newlines(value).split("\n")) for key, value in multiline_fields.items() if value],
    )


def make_placeholder(kind: ItemKind, name: str, origin: str) -> Item:
    """Return a placeholder for an item that was not found. For a theorem, it has `sorry` as its statement."""
    validate_name("definition" if "." not in name else kind, name, origin)
    lean_name = (
        "" if kind != "theorem" or not UNQUOTED_NAME_PATTERN.fullmatch(name) else name if "." in name else f"«{name}»"
    )
    code = render_template("workspace/placeholder.lean.jinja", mark=PLACEHOLDER_MARK, kind=kind, name=lean_name)
    return Item(kind=kind, name=name, code=code, placeholder=True, origin=origin)


def parse_item_file(text: str, file: str) -> Item | None:
    """Return the item in the workspace file `file`, or None unless it has a header that agrees with its path."""
    try:
        item = read_export(text, file)
    except InputError:
        return None
    return item if item.file == file else None


def is_unedited_placeholder(item: Item, text: str) -> bool:
    if not item.placeholder:
        return False
    placeholder = make_placeholder(item.kind, item.name, item.origin)
    return text == render_item(replace(placeholder, mission=item.mission, role=item.role, position=item.position))


def read_local_item(writer: WorkspaceWriter, module: str) -> Item | None:
    """Return the workspace's theorem or definition `module`, or None if it is absent or an unedited placeholder.

    A file without a header yields an item that is named after its slug.
    """
    file, kind_and_slug = get_module_file(module), parse_item_module(module)
    if kind_and_slug is None or (content := writer.read_file(file)) is None:
        return None
    text = decode_file(content)
    if item := parse_item_file(text, file):
        return None if is_unedited_placeholder(item, text) else item
    kind, slug = kind_and_slug
    return Item(kind=kind, name=slug, imports=get_imports(text), code=join_code(text), origin=file)


def list_item_modules(writer: WorkspaceWriter) -> list[str]:
    """Return the modules of the workspace's definition and theorem files, sorted."""
    paths = (path for pattern in ("Definitions/*.lean", "Theorems/*.lean") for path in writer.root.glob(pattern))
    return sorted(filter(parse_item_module, (f"{path.parent.name}.{path.stem}" for path in paths)))
