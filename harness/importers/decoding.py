"""Turn the bytes of a file that a person saved into text."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from typing import NamedTuple

import chardet

from harness.errors import HarnessError
from harness.importers.plan import invalid, quote
from harness.model.limits import MAX_FILE_BYTES

# chardet takes control characters for the sign of a binary file, but terminals and old editors leave these.
_COLOUR_OR_END_MARK = re.compile(rb"\x1b(?=\[)|\x1a\Z")


class Decoded(NamedTuple):
    text: str
    remarks: list[str]  # There is none if the file was UTF-8.


def decode(raw: bytes, name: str) -> str:
    """The text without its BOM. A file that is no text is refused under its `name`."""
    return decode_with_remarks(raw, name).text


def decode_with_remarks(raw: bytes, name: str) -> Decoded:
    if len(raw) > MAX_FILE_BYTES:
        raise invalid(name, None, f"is larger than {MAX_FILE_BYTES >> 20} MiB", "split the plan")
    encoding = chardet.detect(
        _COLOUR_OR_END_MARK.sub(b" ", raw),
        # Left to choose among the DOS and Mac code pages too, it misreads short Windows files.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        # By default it looks at the first 200,000 bytes only.
        max_bytes=MAX_FILE_BYTES,
        prefer_superset=True,
        no_match_encoding=None,
    )["encoding"]
    if encoding is None:
        raise _not_text(name)
    try:
        text = raw.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError:
        raise _not_text(name) from None
    is_utf8 = encoding.lower() in ("utf-8", "utf-8-sig") or text.encode() == raw
    # A file that starts as UTF-8 does and then is not UTF-8 is damaged.
    if "\0" in text or (raw.startswith(BOM_UTF8) and not is_utf8):
        raise _not_text(name)
    remark = f"{name} is not UTF-8 and was read as {encoding}"
    if not encoding.lower().startswith("utf") and (sample := re.search(r".{0,15}[^\x00-\x7f].{0,15}", text)):
        remark += f", which is a guess: check that {quote(sample[0].strip())} is right"
    return Decoded(text, [] if is_utf8 else [remark])


def _not_text(name: str) -> HarnessError:
    fix = (
        "save it as UTF-8 text without NULs or other control characters; export a spreadsheet as 'CSV UTF-8'"
    )
    return invalid(name, None, "is not text in any encoding that harness knows", fix)
