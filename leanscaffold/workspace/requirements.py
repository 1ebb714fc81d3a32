"""Read the requirements of a lakefile without Lake, which would download them first."""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
lazy import tomli

from leanscaffold.layout import find_lakefile
from leanscaffold.util.files import decode_text
from leanscaffold.workspace.manifest import Package

_STRING_OR_COMMENT = r'("(?:[^"\\]|\\.)*")|/-.*?-/|--[^\n]*'
_REQUIRE_COMMAND = r"""(?mx) ^[ \t]* require \s+ (?: "(?P<scope>[^"]*)" \s*/\s* )? ["«]? (?P<name>[\w.-]+) ["»]?
    (?: \s* @ \s* (?P<version> (?: git \s* )? "[^"]*" ) )?
    (?: \s* from \s* (?: git \s* "(?P<git>[^"]*)" (?: \s* @ \s* "(?P<rev>[^"]*)" )? | "(?P<path>[^"]*)" ) )?
    (?P<source> \s* (?: [@/+] | from\b ) )?"""


class Requirements(msgspec.Struct, frozen=True):
    name: str = ""  # the name of the root package
    packages: tuple[Package, ...] = ()  # a `rev` can be a branch or empty; `url` is empty if only Lake can resolve it


def read_requirements(root: Path) -> Requirements:
    """Return the requirements of the lakefile in `root`. An invalid one has none, and Lake reports its errors."""
    file = find_lakefile(root)
    data = file.read_bytes() if file else b""
    if file is None or b"require" not in data:
        return Requirements()
    text = decode_text(data, file.name)
    if file.suffix == ".lean":
        code = re.sub(_STRING_OR_COMMENT, lambda match: match[1] or " ", text, flags=re.DOTALL)
        name = re.search(r'(?m)^package\s+["«]?([\w-]+)', code)
        packages = tuple(_convert_requirement(match.groupdict()) for match in re.finditer(_REQUIRE_COMMAND, code))
        return Requirements(name[1] if name else "", packages)
    try:
        table = tomli.loads(text)
        requirements = msgspec.convert(table.get("require", []), list[dict[str, object]])
    except tomli.TOMLDecodeError, msgspec.ValidationError, RecursionError:
        return Requirements()
    return Requirements(str(table.get("name", "")), tuple(map(_convert_requirement, requirements)))


def _convert_requirement(requirement: Mapping[str, object]) -> Package:
    name, scope, path, url, revision, version = (
        value if isinstance(value := requirement.get(key), str) else ""
        for key in ("name", "scope", "path", "git", "rev", "version")
    )
    if path:
        return Package(name=name, type="path", dir=path)
    if requirement.get("source") or requirement.get("subDir") or isinstance(requirement.get("git"), dict):
        return Package(name=name)  # The source is computed, or has an uncommon form.
    revision = revision or re.sub(r'^git\s*#?|"', "", version)
    return Package(name=name, scope=scope, url=url, rev=revision, input_rev=revision or None)
