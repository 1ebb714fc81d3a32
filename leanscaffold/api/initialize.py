"""`init` and `parse`: read sources, and write a workspace from them."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from leanscaffold.config import Config, Context
from leanscaffold.errors import InputError
from leanscaffold.library.item_fetcher import ItemFetcher
from leanscaffold.model.library import InitResult
from leanscaffold.model.sources import InMemorySource, Parsed, Source
from leanscaffold.progress import Progress
from leanscaffold.scaffold.dependencies import load_sources
from leanscaffold.scaffold.initialize import InitOptions, initialize_workspace
from leanscaffold.scaffold.pins import PinOptions
lazy from leanscaffold.api.keep_proofs import split_lean_files

type StrPath = str | os.PathLike[str]
type Sources = StrPath | InMemorySource | Iterable[StrPath | InMemorySource]


def create_workspace(
    path: StrPath,
    sources: Sources,
    config: Config | None = None,
    *,
    mission: str | int | None = None,
    namespace: str | None = None,
    match: bool = True,
    library: StrPath | None = None,
    solutions: bool = False,
    keep_proofs: bool = False,
    mathlib: str | None = None,
    mathlib_url: str | None = None,
    no_mathlib: bool = False,
    toolchain: str | None = None,
    shards: int | None = None,
    base_directory: StrPath = ".",
    progress: Progress | None = None,
) -> InitResult:
    """Create the workspace at `path` from `sources`, or add them to it. No edited file is overwritten.

    `sources` is one source or several: a file, a directory, a theorem's name, a URL or an `InMemorySource`. Relative
    source paths resolve against `base_directory`. `config` defaults to `Config.from_environment()`.

    `mission` selects one mission, by its position from 1 or by part of its title. `namespace` selects its published
    namespace, or names its stubs. `match=False` skips the search for published theorems.
    `library` is the directory or URL that provides missing items, by default Formalpedia. `solutions` also fetches the
    accepted solutions. `mathlib`, `mathlib_url`, `no_mathlib` and `toolchain` override the versions that the sources
    state. `shards` is the number of parallel jobs in the CI workflow.

    `keep_proofs` takes Lean files only. It also writes a solution for each proved theorem, and checks them with Lean.
    """
    context = Context(config or Config.from_environment(), progress or Progress())
    source_list = _normalize_sources(sources)
    build_items = (
        partial(split_lean_files, Path(path), source_list, Path(base_directory), context) if keep_proofs else None
    )
    options = InitOptions(
        sources=source_list,
        base_directory=Path(base_directory),
        pins=PinOptions(mathlib=mathlib, mathlib_url=mathlib_url, no_mathlib=no_mathlib, toolchain=toolchain),
        library=None if library is None else os.fspath(library),
        solutions=solutions,
        mission=None if mission is None else str(mission),
        namespace=namespace,
        match_published_theorems=match,
        shards=shards,
        build_checked_items=build_items,
    )
    return initialize_workspace(Path(path), options, context)


def parse_sources(
    sources: Sources,
    config: Config | None = None,
    *,
    library: StrPath | None = None,
    base_directory: StrPath = ".",
    progress: Progress | None = None,
) -> Parsed:
    """Return the missions and items that `create_workspace` would read from `sources`, and write no workspace.

    The arguments are those of `create_workspace`. A credentials.json in `base_directory` may provide the API key.
    """
    context = Context(config or Config.from_environment(), progress or Progress())
    with ItemFetcher(None if library is None else os.fspath(library), Path(base_directory), context) as item_fetcher:
        parsed = load_sources(_normalize_sources(sources), Path(base_directory), item_fetcher, None)
    return Parsed(missions=tuple(parsed.missions), items=tuple(parsed.items))


def _normalize_sources(sources: Sources) -> list[Source]:
    source_list = [sources] if isinstance(sources, str | os.PathLike | InMemorySource) else list(sources)
    if not source_list:
        raise InputError("`sources` must not be empty")
    return [source if isinstance(source, InMemorySource) else os.fspath(source) for source in source_list]
