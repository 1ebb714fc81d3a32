"""The `--format` option of `check` and `lint`, which writes one result in several formats."""

from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from leanscaffold.api.repository import get_repository_prefix
from leanscaffold.cli.output import get_output_style, validate_output_path, write_output
from leanscaffold.errors import InputError
from leanscaffold.model.findings import GateResult
from leanscaffold.render.formats import FINDINGS_FORMATS, FindingsInput, infer_format

_FORMAT_LIST = ", ".join(FINDINGS_FORMATS)

Formats = Annotated[
    list[str] | None,
    typer.Option(
        "--format",
        metavar="FORMAT[=FILE]",
        help=f"The output format: {_FORMAT_LIST}. Repeat it, with a file for each, to write several.",
        autocompletion=lambda: list(FINDINGS_FORMATS),
    ),
]


class FindingsWriter:
    """The requested outputs. Create it before the build, so that an invalid option fails at once."""

    def __init__(self, root: Path, formats: list[str] | None, output: Path | None) -> None:
        self._root = root
        arguments = [argument.partition("=") for argument in formats or ()]
        for name, separator, file in arguments:
            if name.lower() not in FINDINGS_FORMATS or (separator and not file):
                raise InputError(f"invalid --format {name}{separator}", hint=f"It takes {_FORMAT_LIST}.")
        formats_without_file = [name.lower() for name, _, file in arguments if not file]
        main_format = next(iter(formats_without_file), None) or infer_format(FINDINGS_FORMATS, output) or "text"
        self._outputs: list[tuple[str, Path | None]] = [
            *((name.lower(), Path(file).expanduser()) for name, _, file in arguments if file),
            (main_format, output),
        ]
        paths = [path.resolve() for _, path in self._outputs if path]
        if len(formats_without_file) > 1 or len(set(paths)) < len(paths):
            hint = "Give each its own file, as in --format sarif=gate.sarif --format junit=gate.xml."
            raise InputError("two formats have the same destination", hint=hint)
        for path in paths:
            validate_output_path(path)

    def write_result(self, result: GateResult) -> None:
        """Write `result` to every output, and exit with 1 unless it passed."""
        get_prefix = cache(lambda: get_repository_prefix(self._root))
        for name, path in self._outputs:
            write_output(
                FINDINGS_FORMATS[name].render(FindingsInput(result, get_output_style(path, self._root), get_prefix)),
                path,
            )
        if not result.passed:
            raise typer.Exit(1)
