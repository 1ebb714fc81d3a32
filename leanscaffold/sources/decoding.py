"""Decode the bytes of a source: an input of `init` or `parse`."""

import codecs
import re
lazy from email import message_from_bytes

from leanscaffold.errors import InputError
from leanscaffold.sources import limits
from leanscaffold.syntax.item_code import normalize_newlines

_MHTML_HEADER = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?content-type:\s*(?:multipart/related|text/html)", re.I)
_TERMINAL_COLOR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")


def decode_source(data: bytes, origin: str) -> str:
    """Return `data` as text with `\\n` line endings. For an MHTML archive, return its HTML document."""
    if _MHTML_HEADER.match(data[: 2**14]):
        data = _extract_html_part(data, origin)
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = _TERMINAL_COLOR_CODE.sub("", normalize_newlines(data.decode(encoding)))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        message = f"this is not {encoding.removesuffix('-sig').upper()} text"
        raise InputError(message, file=origin, line=line, hint="Save the file as UTF-8.") from error
    if control_match := _CONTROL_CHARACTER.search(text):
        raise InputError(
            "this is binary data, not text", file=origin, line=text.count("\n", 0, control_match.start()) + 1
        )
    if text.count("\n") > limits.MAX_SOURCE_LINES:
        raise InputError(f"this has more than the limit of {limits.MAX_SOURCE_LINES:,} lines", file=origin)
    return text


def _extract_html_part(archive: bytes, origin: str) -> bytes:
    for part in message_from_bytes(archive).walk():
        if part.get_content_type() == "text/html" and isinstance(payload := part.get_payload(decode=True), bytes):
            return payload
    raise InputError("this MHTML archive has no HTML document", file=origin, line=1, hint="Save the page again.")
