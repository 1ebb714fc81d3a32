"""Generate a mission's files: its Markdown description in `Missions/`, a definition file, and stubs.

Each target that has no Lean statement gets a stub. The Lean files are drafts, which the user completes.
"""

import hashlib
import re
from copy import replace
from functools import cached_property

import msgspec

from leanscaffold.layout import get_item_file, make_slug
from leanscaffold.model.sources import Item, ItemKind, Mission, Target
from leanscaffold.scaffold.markdown import sanitize_markdown
from leanscaffold.scaffold.naming import NAMESPACE, NameAllocator, quote_namespace, suggest_target_name
from leanscaffold.scaffold.writer import WorkspaceWriter, decode_file
from leanscaffold.syntax.item_code import get_imports
from leanscaffold.syntax.metadata import GENERATED_MISSION_FILE_PREFIX
from leanscaffold.util.templates import render_template

_MISSION_FILE_HEADER = re.compile(
    rf"{GENERATED_MISSION_FILE_PREFIX} (?P<title_hash>[0-9a-f]{{8}}) (?P<namespace>{NAMESPACE.pattern}) -->"
    r"(?P<published>\n<!-- published -->)?(?:\n# .*\n\n<(?P<url>https://\S+/missions/\S+)>)?",
    re.ASCII,
)


class NamespacedMission(msgspec.Struct, frozen=True, dict=True):
    """A mission with a unique title, and the namespace of its stubs."""

    mission: Mission
    namespace: str
    is_published: bool = False  # whether `namespace` was found in the library's index

    @property
    def markdown_file(self) -> str:
        return f"Missions/{make_slug(self.namespace)}.md"

    @cached_property
    def theorem_names(self) -> tuple[str, ...]:
        """The name of each target's theorem."""
        prefix, allocator = f"{self.namespace}.", NameAllocator("{}_{}")
        for target in self.mission.targets:
            if target.name and target.name.startswith(prefix):
                allocator.allocate_name(target.name.removeprefix(prefix))
        return tuple(
            target.name or prefix + allocator.allocate_name(suggest_target_name(target))
            for target in self.mission.targets
        )

    def assign_target(self, item: Item, target_index: int) -> Item:
        """Return `item` marked as the target at `target_index` of this mission."""
        return replace(
            item, mission=self.mission.title, role=self.mission.targets[target_index].role, position=target_index
        )


class MissionFileHeader(msgspec.Struct, frozen=True):
    """The header of a Markdown file in `Missions/`."""

    namespace: str
    title_hash: str  # a hash of the titles of the mission and its goal
    is_published: bool
    url: str | None


def hash_mission_titles(mission: Mission) -> str:
    """Return the hash by which a later run identifies the Markdown file of `mission`, even if it was edited."""
    titles = [mission.title, *(target.title for target in mission.targets[:1])]
    return hashlib.sha256(ascii(titles).encode()).hexdigest()[:8]


def read_mission_headers(writer: WorkspaceWriter) -> list[MissionFileHeader]:
    contents = (writer.read_file(f"Missions/{path.name}") for path in sorted(writer.root.glob("Missions/*.md")))
    matches = filter(None, (_MISSION_FILE_HEADER.match(decode_file(content or b"")) for content in contents))
    return [
        MissionFileHeader(match["namespace"], match["title_hash"], bool(match["published"]), match["url"])
        for match in matches
    ]


def _escape_comment(text: str) -> str:
    """Return `text` without the delimiters that open or close a Lean block comment."""
    return re.sub(r"(?<=-)(?=/)|(?<=/)(?=-)", " ", text)


def generate_draft_items(namespaced: NamespacedMission, *, has_mathlib: bool) -> list[Item]:
    """Return the definition file, which quotes the `Setting` section, and then the stubs.

    The result is empty if every target has a statement.
    """
    mission = namespaced.mission

    def make_item(kind: ItemKind, name: str, title: str, code: str) -> Item:
        imports, origin, line = get_imports(code), mission.origin, mission.line
        return Item(kind=kind, name=name, title=title, imports=imports, code=code, origin=origin, line=line)

    def make_stub(target: Target, target_index: int) -> Item:
        name, text = namespaced.theorem_names[target_index], _escape_comment(target.text or target.title)
        code = render_template(
            "workspace/stub.lean.jinja", mathlib=has_mathlib, definitions=definition_item.module, name=name, text=text
        )
        return namespaced.assign_target(make_item("theorem", name, target.title, code), target_index)

    # `target.name` is the name of the theorem that states the target, or None if no such theorem is known.
    if all(target.name for target in mission.targets):
        return []
    code = render_template(
        "workspace/setting.lean.jinja",
        mathlib=has_mathlib,
        title=_escape_comment(mission.title),
        text=_escape_comment("\n\n".join(section.text for section in mission.sections if section.role == "setting")),
        namespace=quote_namespace(namespaced.namespace),
    )
    definition_item = replace(
        make_item("definition", make_slug(namespaced.namespace), "The setting", code), mission=mission.title
    )
    return [
        definition_item,
        *(make_stub(target, index) for index, target in enumerate(mission.targets) if not target.name),
    ]


def render_mission_markdown(namespaced: NamespacedMission) -> str:
    mission = namespaced.mission
    return render_template(
        "workspace/mission.md.jinja",
        mark=f"{GENERATED_MISSION_FILE_PREFIX} {hash_mission_titles(mission)} {namespaced.namespace} -->",
        is_published=namespaced.is_published,
        title=sanitize_markdown(mission.title),
        url=mission.url and re.sub(r"[\s<>]", "", mission.url),
        targets=[
            (
                target.role,
                sanitize_markdown(" ".join(target.title.split())).replace("|", "\\|"),
                name,
                get_item_file("theorem", name),
            )
            for target, name in zip(mission.targets, namespaced.theorem_names, strict=True)
        ],
        sections=[
            (sanitize_markdown(section.heading), sanitize_markdown(section.text)) for section in mission.sections
        ],
    )
