"""Edit the `-- Prove2me |` header comment of an existing file, preserving every byte of the rest."""

import codecs
import re

from leanscaffold.model.sources import Item
from leanscaffold.scaffold.items import render_header
from leanscaffold.syntax.metadata import read_header_comment

_STATUS_VALUE = re.compile(r"^(--[ \xa0]?status[ \xa0]*:[ \xa0]*)\S*", re.IGNORECASE | re.MULTILINE)


def set_header_status(content: bytes, item: Item) -> bytes:
    """Return `content` with the platform status of `item`. A file without a header gets the header of `item`."""
    text = content.decode("utf-8-sig", errors="surrogateescape")
    newline = "\r\n" if "\r\n" in text else "\n"
    header = read_header_comment(text)
    if header is None:
        text = f"{render_header(item)}\n".replace("\n", newline) + text
    elif match := _STATUS_VALUE.search(text, 0, header.end):
        text = text[: match.end(1)] + _get_status_word(item) + text[match.end() :]
    else:
        fields = f"-- status  : {_get_status_word(item)}{newline}"
        if item.url and "url" not in header.metadata_fields:
            fields += f"-- url     : {' '.join(item.url.split())}{newline}"
        text = text[: header.end] + fields + text[header.end :]
    byte_order_mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    return byte_order_mark + text.encode(errors="surrogateescape")


def _get_status_word(item: Item) -> str:
    return next(iter((item.platform_status or "").split()), "")
