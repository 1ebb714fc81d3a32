"""Correct the location of an error that was found in text derived from a source."""

import re

from leanscaffold.errors import InputError


def relocate_error(error: InputError, origin: str, line: int | None) -> InputError:
    """Return a copy of `error`, which is about the file `origin`, with `line` as its line number."""
    message = re.sub(rf"^{re.escape(origin)}(?::\d+)?: ", "", str(error))
    return InputError(message, file=origin, line=line, hint=error.hint)
