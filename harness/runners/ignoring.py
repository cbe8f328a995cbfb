"""Spell the patterns of `ignore_tests` as one regular expression, which Python and JavaScript read alike.

The probes go by it. The rules still go by `names_test`, so a failure that a probe lets through wrongly
is refused all the same.
"""

from __future__ import annotations

from harness.model.tokens import CHECKSUM_WIDTH, MASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

_ANY = r"[\s\S]"
_END = f"(?!{_ANY})"
# JavaScript's Unicode mode refuses some of the escapes that `re.escape` writes.
_SPELLING = {**{ord(sign): "\\" + sign for sign in r"\^$.+()[]{}|"}, ord("*"): f"{_ANY}*", ord("?"): _ANY}


def expression(patterns: Collection[str]) -> str:
    """Matches at the start of each id that one of the patterns names."""
    last_part = "|".join(f"{_ANY}*(?={border})(?!{_ANY}+{border}){border}" for border in ("::", " > "))
    start = f"(?:|(?:(?!::){_ANY})*::(?:|{last_part}))"
    return f"^{start}(?:{'|'.join(map(_one, patterns))})"


def _one(pattern: str) -> str:
    pattern = pattern.removeprefix("./").rstrip("/")
    first, *masked = pattern.split(MASK)
    pattern = "*".join([first, *(rest[CHECKSUM_WIDTH:] for rest in masked)])  # a probe sees the token
    folder = "" if "*" in pattern or "?" in pattern else "|/"
    return pattern.replace("**/", "*").translate(_SPELLING) + rf"(?:{_END}|::|\[| > {folder})"
