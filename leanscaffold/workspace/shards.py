"""Split a workspace among machines, and merge their facts."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal, NamedTuple, Self

import msgspec

from leanscaffold.errors import InputError
from leanscaffold.layout import LAKEFILES, MANIFEST_FILE, MAX_SHARDS, TOOLCHAIN_FILE
from leanscaffold.model.facts import Facts, ModuleFacts
from leanscaffold.model.policy import Policy
from leanscaffold.util.hashing import find_files, hash_file, hash_values
from leanscaffold.vcs.remote import list_changed_files, read_head
from leanscaffold.workspace.lakefile import Lakefile
from leanscaffold.workspace.manifest import Manifest, read_effective_manifest
from leanscaffold.workspace.module_graph import ModuleGraph, get_relative_file, sort_by_imports

_MODULE_OVERHEAD = 3000  # the fixed cost of compiling a module, in characters of source
_RERUN_HINT = "Run all shards again."


class ShardPart(NamedTuple):
    """The value of `--shard I/N`."""

    number: int  # from 1
    shard_count: int

    @classmethod
    def parse_text(cls, text: str) -> Self:
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
            raise InputError(f"--shard takes I/N with 1 <= I <= N <= {MAX_SHARDS}, not {text!r}")
        return cls(int(match[1]), int(match[2]))


class Shard(msgspec.Struct, frozen=True, kw_only=True):
    """The content of a shard file: the facts from one machine's part of the build."""

    schema: Literal[1] = 1
    release: str
    part: ShardPart
    # Of the sources, the configuration and the dependencies that no commit pins.
    workspace_hash: str = msgspec.field(name="workspace")
    # Of each file or directory that a module read, by its path from the workspace.
    input_hashes: dict[str, str] = msgspec.field(name="inputs")
    lakefile: Lakefile
    facts: Facts


def select_shard_modules(graph: ModuleGraph, modules: set[str], part: ShardPart) -> set[str]:
    """Return the modules of `part`. Each root module is assigned, with its imports, to the least loaded shard."""
    targets = {solution: [target] for solution, target in graph.target_module_by_solution.items()}
    module_costs = {name: _MODULE_OVERHEAD + len(graph.sources[name].text) for name in modules}
    imported = {other for name in modules for other in (*graph.imports[name], *targets.get(name, ()))}
    roots = (modules - imported) | modules.difference(sort_by_imports(graph.imports))
    import_closures = [graph.get_import_closure([name], targets) for name in sorted(roots)]
    # Cyclic sketches.
    import_closures += [
        graph.get_import_closure([name], targets) for name in sorted(modules.difference(*import_closures))
    ]
    shards: list[set[str]] = [set() for _ in range(part.shard_count)]
    shard_costs = [0] * part.shard_count
    for closure in sorted(import_closures, key=lambda closure: -sum(map(module_costs.__getitem__, closure))):
        new_costs = (
            shard_cost + sum(map(module_costs.__getitem__, closure - shard))
            for shard_cost, shard in zip(shard_costs, shards, strict=True)
        )
        new_cost, index = min((new_cost, index) for index, new_cost in enumerate(new_costs))
        shard_costs[index] = new_cost
        shards[index] |= closure
    return shards[part.number - 1]


def hash_workspace(graph: ModuleGraph) -> str:
    """Hash the inputs of the facts. A manifest without packages is excluded, since Lake creates a missing one."""
    files = [graph.root / name for name in (*LAKEFILES, TOOLCHAIN_FILE, MANIFEST_FILE)]
    contents = [path.read_bytes() if path.is_file() else b"" for path in files]
    if b'"type"' not in contents[-1]:
        contents.pop()
    policy = graph.policy
    settings = (
        policy.ignore,
        bool(policy.non_target_locked_names),
        policy.checkers,
        dict(policy.target_by_solution_file),
    )
    sources = [(name, source.file, source.text) for name, source in graph.sources.items()]
    return hash_values(sources, contents, settings, sorted(_hash_unpinned_files(graph.root)))


def _hash_unpinned_files(root: Path) -> Iterator[tuple[str, str | None]]:
    """Yield a hash of each source of a path dependency, and of each edited source of a git dependency."""
    manifest = read_effective_manifest(root) or Manifest()
    packages_directory = root / manifest.packages_directory
    for package in manifest.packages:
        directory = Path(os.path.normpath(root / package.dir))
        checkout = packages_directory / package.directory_name
        if package.type == "path" and not directory.is_relative_to(packages_directory):
            for path in find_files(str(directory), (".lean", *LAKEFILES), skip=str(root)):
                content = Path(path).read_bytes().replace(b"\r\n", b"\n")
                yield get_relative_file(root, path), hashlib.sha256(content).hexdigest()
        elif package.type == "git" and not checkout.is_symlink() and read_head(checkout):
            for file in list_changed_files(checkout, "*.lean", "*.toml", ":!.lake"):
                yield f"{package.name}:{file}", hash_file(checkout / file) or ""


def encode_shard(
    graph: ModuleGraph, workspace_hash: str, part: ShardPart, facts: Facts, input_hashes: Mapping[str, str]
) -> bytes:
    """Return the content of a shard file. `input_hashes` has a hash of each file that was read, by absolute path."""
    files = {get_relative_file(graph.root, path): content_hash for path, content_hash in input_hashes.items()}
    shard = Shard(
        release=version("leanscaffold"),
        part=part,
        workspace_hash=workspace_hash,
        input_hashes={file: content_hash for file, content_hash in files.items() if ".lake" not in file.split("/")},
        lakefile=graph.lakefile,
        facts=facts,
    )
    return msgspec.json.encode(shard, order="deterministic") + b"\n"


def merge_shards(
    root: Path,
    paths: Sequence[Path],
    policy: Policy,
    module_arguments: Sequence[str],
    *,
    replay: bool,
    fingerprint_path: Callable[[Path], str],
) -> tuple[ModuleGraph, Facts]:
    """Merge shard files without Lean. Each part must occur once, and match the current files of `root`."""
    shards = dict(_read_shards(paths))
    if not shards:
        raise InputError("--merge found no shard files", hint="`leanscaffold status --shard I/N` writes them.")
    first_shard = next(iter(shards.values()))
    graph = ModuleGraph(root, first_shard.lakefile, policy)
    reported_modules, workspace_hash, shard_count = (
        graph.select_modules(module_arguments),
        hash_workspace(graph),
        first_shard.part.shard_count,
    )
    paths_by_number: dict[int, Path] = {}
    for path, shard in shards.items():
        changed_files = [
            file for file, content_hash in shard.input_hashes.items() if fingerprint_path(root / file) != content_hash
        ]
        mismatches = {
            f"by leanscaffold {shard.release}": shard.release != version("leanscaffold"),
            "from other sources, pins or policy than those here": shard.workspace_hash != workspace_hash,
            f"from another {''.join(changed_files[:1])} than the one here": bool(changed_files),
            f"as one of {shard.part.shard_count}, and another as one of {shard_count}": shard.part.shard_count
            != shard_count,
            "for another selection of modules": shard.facts.reported_modules != reported_modules,
            "with another Lean version than the other shards": shard.facts.lean_version
            != first_shard.facts.lean_version,
            "with --no-replay": replay and not shard.facts.replayed,
            f"for the same part as {paths_by_number.get(shard.part.number)}": shard.part.number in paths_by_number,
        }
        if cause := next((cause for cause, is_mismatch in mismatches.items() if is_mismatch), None):
            raise InputError(f"this shard was made {cause}", file=str(path), hint=_RERUN_HINT)
        paths_by_number[shard.part.number] = path
    if missing := [f"{number}/{shard_count}" for number in range(1, shard_count + 1) if number not in paths_by_number]:
        raise InputError(f"shard {', '.join(missing)} is missing, so there is no complete report")

    modules: dict[str, ModuleFacts] = {}
    for path, shard in shards.items():
        for name, module in shard.facts.modules.items():
            modules[name] = _merge_module(modules[name], module, name, path) if name in modules else module
    if modules.keys() != graph.get_modules_needed_for_report(reported_modules):
        raise InputError("the shards do not cover this workspace's modules", hint=_RERUN_HINT)
    return graph, replace(
        first_shard.facts,
        replayed=replay,
        files={name: graph.sources[name].file for name in modules},
        modules=modules,
        target_module_by_solution={
            name: target for name, target in graph.target_module_by_solution.items() if name in modules
        },
        comparisons={name: value for shard in shards.values() for name, value in shard.facts.comparisons.items()},
        files_outside_lake_targets=graph.files_outside_lake_targets,
    )


def _read_shards(paths: Sequence[Path]) -> Iterator[tuple[Path, Shard]]:
    for argument in paths:
        if not argument.exists():
            raise InputError("there is no such shard file or directory", file=str(argument))
        for path in sorted(argument.rglob("*.json")) if argument.is_dir() else [argument]:
            try:
                yield path, msgspec.json.decode(path.read_bytes(), type=Shard)
            except msgspec.DecodeError as error:
                raise InputError(f"this is not a shard file of this release: {error}", file=str(path)) from error


def _merge_module(first: ModuleFacts, second: ModuleFacts, name: str, path: Path) -> ModuleFacts:
    """Return the more complete facts. Other modules refer to these constants by index, so both lists must match."""
    if first.constants and second.constants and first.constants != second.constants:
        comparable_constants = [
            [replace(constant, canonical_form=None, type_dependencies=None) for constant in module.constants]
            for module in (first, second)
        ]
        if comparable_constants[0] != comparable_constants[1]:
            raise InputError(f"this shard and another disagree on what {name} declares", file=str(path))
    return max(
        first,
        second,
        key=lambda module: (bool(module.constants), not module.may_differ_on_retry, module.has_canonical_forms),
    )
