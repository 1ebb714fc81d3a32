"""Find the modules of dependencies that a workspace imports, without running Lake."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from leanscaffold.layout import get_module_file
from leanscaffold.syntax.header import read_header
from leanscaffold.util.graphs import find_reachable
from leanscaffold.util.hashing import find_files


def find_external_imports(
    root: Path, local_directories: Sequence[Path] = (), *, skipped_directory: str = ""
) -> set[str]:
    """Return the imported modules that are neither under `root` nor in one of the packages in `local_directories`.

    Imports are followed through those packages. `skipped_directory`, which is under `root`, is not searched.
    """

    def get_imports(module: str) -> list[str]:
        source = find_module_source(module, local_directories)
        return _read_imports(source) if source else []

    direct_imports = {
        name for file in find_files(str(root), (".lean",), skip=skipped_directory) for name in _read_imports(Path(file))
    }
    modules = find_reachable(direct_imports, get_imports)
    return {module for module in modules if not find_module_source(module, [root, *local_directories])}


def find_module_source(module: str, package_directories: Iterable[Path]) -> Path | None:
    """Return the source file of `module` in the first of `package_directories` that has it."""
    paths = (directory / get_module_file(module) for directory in package_directories)
    return next((path for path in paths if path.is_file()), None)


def _read_imports(source: Path) -> list[str]:
    return [statement.module for statement in read_header(source.read_text("utf-8", "replace")).imports]
