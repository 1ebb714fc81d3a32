"""Give names to the `example`s of a file. An `example` leaves no constant for the kernel to check again."""

import re

from leanscaffold.syntax.masking import mask_non_code

_EXAMPLE = re.compile(r"(?<![\w.'!?«])example(?![\w'!?»])")


def convert_examples_to_definitions(text: str) -> str:
    """Replace each `example` by `abbrev` and a new name. A `def` of a proposition would get a linter warning."""
    parts, end = [], 0
    for index, match in enumerate(_EXAMPLE.finditer(mask_non_code(text)), 1):
        parts += [text[end : match.start()], f"abbrev example_{index}_"]
        end = match.end()
    return "".join([*parts, text[end:]])
