"""The modules that a lakefile declares, and the locations of their sources and compiled files."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
lazy import tomli

from leanscaffold.errors import InputError
from leanscaffold.layout import LAKEFILES, find_lakefile
from leanscaffold.syntax.names import format_lean_name, split_name
from leanscaffold.util.hashing import find_files

type LeanOptions = dict[str, bool | int | str]

_NON_SOURCE_INPUT_KEYWORDS = re.compile(
    r"\b(needs|extraDepTargets|extern_lib|input_file|input_dir|plugins|dynlibs|run_io|getEnv)\b"
)


class _BuildSettings(msgspec.Struct, frozen=True, rename="camel", kw_only=True):
    name: str
    src_dir: str = "."
    more_lean_args: tuple[str, ...] = ()
    weak_lean_args: tuple[str, ...] = ()
    lean_options: dict[str, object] | list[dict[str, object]] = {}


class LeanLib(_BuildSettings, frozen=True):
    """A `lean_lib` or, with a `root`, a `lean_exe`."""

    roots: tuple[str, ...] | None = None
    globs: tuple[str, ...] | str | None = None
    root: str | None = None


class ModuleLocation(msgspec.Struct, frozen=True):
    """A source file of a `lean_lib` or `lean_exe`."""

    module: str
    path: str
    lean_lib: LeanLib
    buildable: bool  # False if the globs exclude it, so that Lake will not build it


class _ModulePatterns:
    """The module names that a `lean_lib` covers, each as a tuple of components."""

    def __init__(self, lean_lib: LeanLib) -> None:
        roots = (lean_lib.name,) if lean_lib.roots is None else lean_lib.roots
        globs = [lean_lib.globs] if isinstance(lean_lib.globs, str) else lean_lib.globs
        globs = roots if globs is None else globs
        self.roots = {tuple(split_name(name)) for name in roots}
        self.exact_names = {tuple(split_name(glob.removesuffix(".*"))) for glob in globs if not glob.endswith(".+")}
        self.recursive_prefixes = {tuple(split_name(glob[:-2])) for glob in globs if glob.endswith((".*", ".+"))}
        self.recursive_prefixes |= self.roots & self.exact_names

    def is_buildable(self, name_components: tuple[str, ...]) -> bool:
        return name_components in self.exact_names or any(
            name_components[:length] in self.recursive_prefixes for length in range(1, len(name_components))
        )


class Lakefile(_BuildSettings, frozen=True):
    build_dir: str = ".lake/build"
    lean_lib_dir: str = "lib/lean"
    ir_dir: str = "ir"
    libraries: tuple[LeanLib, ...] = msgspec.field(default=(), name="lean_lib")
    lean_exes: tuple[LeanLib, ...] = msgspec.field(default=(), name="lean_exe")
    # Only Lake can then detect stale modules. Shard files have the key.
    has_non_source_inputs: bool = msgspec.field(default=False, name="hasOtherInputs")

    def get_build_directory(self, root: Path, subdirectory: str = "") -> Path:
        return Path(os.path.normpath(root / self.build_dir / subdirectory))

    def locate_modules(self, root: Path) -> dict[str, ModuleLocation]:
        """Return every module. As in Lake, the last `lean_lib` that can build a module owns it."""
        locations: dict[str, ModuleLocation] = {}
        for lean_exe in self.lean_exes:
            name_components = split_name(lean_exe.root or lean_exe.name)
            if path := self._find_source(root, lean_exe, name_components):
                locations[format_lean_name(name_components)] = ModuleLocation(
                    format_lean_name(name_components), path, lean_exe, buildable=True
                )
        for lean_lib in self.libraries:
            for location in _list_modules(lean_lib, root / self.src_dir / lean_lib.src_dir):
                if location.buildable or location.module not in locations:
                    locations[location.module] = location
        return locations

    def locate_module(self, root: Path, module: str) -> ModuleLocation | None:
        """Return the location of `module` if a `lean_lib` can build it."""
        name_components = tuple(split_name(module))
        for lean_lib in reversed(self.libraries):
            if _ModulePatterns(lean_lib).is_buildable(name_components) and (
                path := self._find_source(root, lean_lib, name_components)
            ):
                return ModuleLocation(module, path, lean_lib, buildable=True)
        return None

    def _find_source(self, root: Path, lean_lib: LeanLib, name_components: Sequence[str]) -> str | None:
        path = root.joinpath(self.src_dir, lean_lib.src_dir, *name_components[:-1], name_components[-1] + ".lean")
        return str(path) if path.is_file() else None

    def get_setup_options(self, lean_lib: LeanLib) -> LeanOptions:
        """Return the `leanOptions` of the modules of `lean_lib`."""
        return dict(_flatten_options(self.lean_options)) | dict(_flatten_options(lean_lib.lean_options))

    def get_lean_arguments(self, lean_lib: LeanLib) -> list[str]:
        """Return what Lake adds to Lean's command line for the modules of `lean_lib`."""
        return [
            argument
            for settings in (self, lean_lib)
            for argument in (*settings.weak_lean_args, *settings.more_lean_args)
        ]

    def get_command_line_options(self, lean_lib: LeanLib) -> LeanOptions:
        """Return the `-D` options that Lake passes on the command line rather than in a module's setup."""
        arguments = " ".join(self.get_lean_arguments(lean_lib))
        return dict(re.findall(r"(?:^| )-D ?([^\s=]+)=(\S*)", arguments))


def _flatten_options(
    options: Mapping[str, object] | Sequence[Mapping[str, object]], prefix: str = ""
) -> Iterator[tuple[str, bool | int | str]]:
    items = options.items() if isinstance(options, Mapping) else ((o.get("name"), o.get("value")) for o in options)
    for name, value in items:
        if isinstance(value, dict):
            yield from _flatten_options(value, f"{prefix}{name}.")
        elif isinstance(value, int | str):
            yield f"{prefix}{name}", value


def _list_modules(lean_lib: LeanLib, directory: Path) -> Iterator[ModuleLocation]:
    patterns = _ModulePatterns(lean_lib)
    recursive_prefixes = patterns.roots | patterns.recursive_prefixes
    for prefix in sorted(recursive_prefixes | patterns.exact_names):
        base_path = str(directory.joinpath(*prefix))
        paths = [base_path + ".lean"] if Path(base_path + ".lean").is_file() else []
        for path in [*paths, *(find_files(base_path, (".lean",)) if prefix in recursive_prefixes else ())]:
            name_components = (*prefix, *path[len(base_path) : -len(".lean")].replace("\\", "/").split("/")[1:])
            yield ModuleLocation(
                format_lean_name(name_components), path, lean_lib, patterns.is_buildable(name_components)
            )


def parse_lakefile(toml_text: str, original_text: str, file: str) -> Lakefile:
    """Parse a lakefile's TOML form. `original_text` is that of `file`, which may be a `lakefile.lean`."""
    try:
        return msgspec.convert(
            tomli.loads(toml_text) | {"hasOtherInputs": has_non_source_inputs(original_text)}, Lakefile
        )
    except tomli.TOMLDecodeError as error:
        raise InputError(error.msg, file=file, line=error.lineno) from error
    except msgspec.ValidationError as error:
        raise InputError(str(error), file=file) from error


def has_non_source_inputs(lakefile_text: str) -> bool:
    return _NON_SOURCE_INPUT_KEYWORDS.search(lakefile_text) is not None


def get_lakefile_path(root: Path) -> Path:
    return find_lakefile(root) or root / LAKEFILES[-1]
