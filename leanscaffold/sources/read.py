"""Load sources, detect the format of each, and dispatch it to its reader."""

import os
import re
from collections.abc import Iterator, Sequence
from copy import replace
from pathlib import Path

from leanscaffold.errors import InputError
from leanscaffold.layout import PROJECT_FILES
from leanscaffold.model.sources import InMemorySource, ParseResult, Source
from leanscaffold.progress import Progress
from leanscaffold.sources import limits
from leanscaffold.sources.decoding import decode_source
from leanscaffold.sources.export import read_export_files
from leanscaffold.sources.lean_file import looks_like_lean, read_lean_file
from leanscaffold.sources.locations import relocate_error
from leanscaffold.sources.page import read_pages
from leanscaffold.syntax.item_code import UNQUOTED_NAME_PATTERN, UUID, normalize_newlines
from leanscaffold.syntax.metadata import GENERATED_MISSION_FILE_PREFIX
from leanscaffold.util.text import format_name_list
lazy from leanscaffold.sources.html import convert_html
lazy from leanscaffold.sources.json_document import read_json_document
lazy from leanscaffold.sources.mission import read_missions
lazy from leanscaffold.sources.mission_code import extract_mission_code

_SUFFIXES = (".lean", ".txt", ".md", ".markdown", ".json", ".html", ".htm", ".mhtml", ".mht")
_EXCLUDED_FILES = ("credentials.json", *PROJECT_FILES)
_FILE_NAME = re.compile(rf"(?:{'|'.join(map(re.escape, _SUFFIXES))}|\.pdf|\.text)$", re.I)
_URL = re.compile(r"https?://\S+|(?:\w+\.)?prove2\.me/\S+", re.I)
_JSON_START = re.compile(r'\s*+(?:\[\s*+)*+(?:\{\s*+(?:["}]|\Z)|(?<=\[)(?:\]|\Z))')
_HTML_START = re.compile(r"\s*+(?:(?><!--.*?-->|<\?xml.*?>)\s*+)*+<(?:!doctype|html|head|body|meta)\b", re.I | re.S)
_HTML_FRAGMENT_START = re.compile(r"\s*+<(?:div|main|article|section|h1|p)\b")
_HTML_BLOCK_END = re.compile(r"</(?:p|pre|h[1-6])>")
_FENCED_TEXT = re.compile(r"(\s*+)```\w*(\n.*)```", re.DOTALL)
_QUOTE_MARKER = re.compile(r"^[ \xa0]{0,3}>[ \xa0]?", re.M)
_MAX_QUOTE_DEPTH = 5
_MATHLIB_COMMIT_IN_PATH = re.compile(r"(?:^|/)envs/([0-9a-f]{7})/\w+/[^/]+$")
_FORMATS_HINT = "A source is a theorem page, a mission description, Lean code, or JSON from Prove2Me."


def read_sources(sources: Sequence[Source], progress: Progress, base_directory: Path = Path()) -> ParseResult:
    """Read `sources`. A string is a path relative to `base_directory`, or else a name, id or URL to look up."""
    loader = _SourceLoader(progress, base_directory)
    result = ParseResult()
    for source in dict.fromkeys(sources):
        if isinstance(source, InMemorySource):
            result.extend(_read_text_or_raise(loader.decode_bytes(source), source.name, None))
        elif os.path.isdir(base_directory / source):  # noqa: PTH112 (unlike `Path`, this accepts a name of any length)
            result.extend(loader.read_directory(source))
        elif os.path.lexists(base_directory / source) or not _is_name_id_or_url(source):
            result.extend(_read_text_or_raise(loader.load_file(source), source, base_directory / source))
        else:
            result.references_to_fetch.append(source)
    if len(result.items) + sum(len(mission.targets) for mission in result.missions) > limits.MAX_ITEMS:
        raise InputError(f"the sources exceed the limit of {limits.MAX_ITEMS:,} items and targets")
    missions_without_references = [
        mission for mission in result.missions if mission.sections and not (mission.references or mission.id)
    ]
    for mission in missions_without_references[:3]:
        progress.report_notice(
            f"{mission.origin}:{mission.line}: this mission has no references, so it may be truncated"
        )
    return result


def read_text(text: str, origin: str, path: Path | None = None) -> ParseResult:
    """Read `text` in the format that is detected from its content. The result is empty if it is not a source.

    `path` is the file that holds `text`; in a Formalpedia checkout, it gives the Mathlib commit.
    """
    text = _remove_quote_markers(normalize_newlines(text))
    if text.count("```") == 2 and (fence_match := _FENCED_TEXT.fullmatch(text.rstrip())):  # copied from a chat
        text = fence_match[1] + fence_match[2]
    if _JSON_START.match(text):
        return read_json_document(text, origin)
    if _HTML_START.match(text) or (_HTML_FRAGMENT_START.match(text) and _HTML_BLOCK_END.search(text)):
        return _read_html(text, origin)
    if items := read_export_files(text, origin):
        if commit_match := _MATHLIB_COMMIT_IN_PATH.search(path.absolute().as_posix() if path else origin):
            items = [replace(item, mathlib=item.mathlib or commit_match[1]) for item in items]
        return ParseResult(items=items)
    if looks_like_lean(text):
        return ParseResult(items=read_lean_file(text, origin))
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if all(_is_name_id_or_url(line) and re.search(r"[._-]", line) for line in lines):
        return ParseResult(references_to_fetch=lines)
    return _read_pages_and_missions(text, origin, may_be_markdown=True)


def _read_pages_and_missions(text: str, origin: str, *, may_be_markdown: bool) -> ParseResult:
    pages = read_pages(text, origin, may_be_markdown=may_be_markdown)
    result = ParseResult(items=pages.items if pages else [])
    for first_line, mission_text in pages.other_text if pages else [(1, text)]:
        for mission in read_missions(mission_text, origin, first_line) if _may_be_mission(mission_text) else ():
            result.extend(extract_mission_code(mission))
    return result


def _may_be_mission(text: str) -> bool:
    """Return False for text such as a page's footer. A mission has a `Formalization` heading, or three others."""
    return text.count("\n") > 1 or "formali" in text.lower()


def _read_html(html: str, origin: str) -> ParseResult:
    """Read a saved page. Line numbers of the converted text do not match the file, so none is reported."""
    try:
        result = _read_pages_and_missions(convert_html(html, origin), origin, may_be_markdown=False)
    except InputError as error:
        raise relocate_error(error, origin, None) from error
    missions = [replace(mission, line=1) for mission in result.missions]
    return ParseResult(missions, [replace(item, line=1) for item in result.items])


def _read_text_or_raise(text: str, origin: str, path: Path | None) -> ParseResult:
    if not text.strip():
        raise InputError("this is empty", file=origin, line=1, hint=_FORMATS_HINT)
    result = read_text(text, origin, path)
    if _is_empty(result):
        html_hint = "Save the page as `Webpage, Complete` or `Single File` after it has loaded, or paste its text."
        hint = html_hint if _HTML_START.match(text) else _FORMATS_HINT
        raise InputError("no theorem, definition or mission was found here", file=origin, line=1, hint=hint)
    return result


def _is_empty(result: ParseResult) -> bool:
    return not (result.missions or result.items or result.references_to_fetch)


def _is_name_id_or_url(text: str) -> bool:
    return bool(
        _URL.fullmatch(text)
        or UUID.fullmatch(text)
        or (UNQUOTED_NAME_PATTERN.fullmatch(text) and not _FILE_NAME.search(text))
    )


def _remove_quote_markers(text: str) -> str:
    """Remove the `>` markers of an email or a chat. A few unquoted lines may surround the quotation."""
    for _ in range(_MAX_QUOTE_DEPTH):
        quoted_count = len(_QUOTE_MARKER.findall(text)) if ">" in text else 0
        if not quoted_count:
            break
        if sum(bool(line.strip()) for line in text.split("\n")) - quoted_count > min(8, quoted_count // 3):
            break
        text = _QUOTE_MARKER.sub("", text)
    return text


class _SourceLoader:
    """Loads files and directories, and enforces the size limits across them."""

    def __init__(self, progress: Progress, base_directory: Path) -> None:
        self._progress = progress
        self._base_directory = base_directory
        self._total_bytes = 0

    def load_file(self, name: str) -> str:
        try:
            with (self._base_directory / name).open("rb") as stream:
                return self.decode_bytes(InMemorySource.from_stream(name, stream))
        except OSError as error:
            raise InputError(f"this cannot be read: {error.strerror}", file=name) from error

    def decode_bytes(self, source: InMemorySource) -> str:
        self._total_bytes += len(source.data)
        if len(source.data) > limits.MAX_SOURCE_BYTES:
            raise InputError(f"this is larger than the limit of {limits.MAX_SOURCE_BYTES >> 20} MiB", file=source.name)
        if self._total_bytes > limits.MAX_TOTAL_BYTES:
            message = f"the sources exceed the limit of {limits.MAX_TOTAL_BYTES >> 20} MiB in total"
            raise InputError(message, file=source.name)
        return decode_source(source.data, source.name)

    def read_directory(self, directory: str) -> ParseResult:
        """Read the sources under `directory`. Unrelated files are skipped, but a malformed source is an error."""
        names = []
        for name in self._iter_files(Path(directory), 0):
            names.append(name)
            if len(names) > limits.MAX_FILES:
                raise InputError(f"this contains more than the limit of {limits.MAX_FILES:,} files", file=directory)
        result, skipped_names = ParseResult(), []
        for name in names:
            text = self.load_file(name)
            is_generated = text.startswith(GENERATED_MISSION_FILE_PREFIX)
            file_result = ParseResult() if is_generated else read_text(text, name, self._base_directory / name)
            result.extend(file_result)
            if _is_empty(file_result):
                skipped_names.append(name)
        if _is_empty(result):
            raise InputError("this directory contains no source", file=directory, hint=_FORMATS_HINT)
        if skipped_names:
            self._progress.report_notice(f"no source was found in {format_name_list(skipped_names, 3)}")
        return result

    def _iter_files(self, directory: Path, depth: int) -> Iterator[str]:
        if depth > limits.MAX_DIRECTORY_DEPTH:
            message = f"this is nested deeper than the limit of {limits.MAX_DIRECTORY_DEPTH} directories"
            raise InputError(message, file=str(directory))
        directory_entries = sorted(
            os.scandir(self._base_directory / directory), key=lambda directory_entry: directory_entry.name
        )
        # A browser saves the scripts and styles of `page.html` in `page_files`.
        resource_directories = {
            f"{Path(directory_entry.name).stem}_files"
            for directory_entry in directory_entries
            if directory_entry.name.endswith((".html", ".htm"))
        }
        for directory_entry in directory_entries:
            if (
                directory_entry.name.startswith(".")
                or directory_entry.name in _EXCLUDED_FILES
                or directory_entry.name in resource_directories
            ):
                continue
            if directory_entry.is_dir(follow_symlinks=False):
                yield from self._iter_files(directory / directory_entry.name, depth + 1)
            elif directory_entry.name.lower().endswith(_SUFFIXES) and directory_entry.is_file():
                yield f"{directory}/{directory_entry.name}"
