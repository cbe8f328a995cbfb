"""Keep what users wrote as text: in one line, in one word, or on a terminal."""

from __future__ import annotations

from harness.model.tokens import masked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

# Controls, line separators, and the marks that reverse the direction of text.
_UNSAFE = [*range(9), *range(11, 32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_SHOWN = {code: f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}" for code in _UNSAFE}
_PLAIN = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")

GOOD, DOUBTFUL, BAD, NEXT = "good", "doubtful", "bad", "next"


class Toned(str):
    """A line that knows what kind of news it is, so that a terminal can colour it, or one `part` of it."""

    tone: str
    part: str

    def __new__(cls, text: str, tone: str = "", part: str = "") -> Toned:
        line = super().__new__(cls, text)
        line.tone, line.part = tone, part or text
        return line


def visible(text: str) -> str:
    """The text with each control character but newline and tab spelled out, and its tokens masked.

    All that the harness stores or shows of a user's text comes through here.
    """
    return _spelled_out(masked(text))


def _spelled_out(text: str) -> str:
    return text.translate(_SHOWN).encode(errors="replace").decode()


def one_line(text: str, limit: int = 0) -> str:
    text = masked(text)  # before it is cut, as the half of a token has no shape
    words = text.split(None, limit + 1)[: limit + 1] if limit > 0 else text.split()
    line = _spelled_out(" ".join(word[: limit + 1] for word in words) if limit > 0 else " ".join(words))
    return line if not limit or len(line) <= limit else line[: limit - 1] + "…"


def some(names: Collection[str], limit: int = 5) -> str:
    shown = ", ".join(one_line(name, 120) for name in list(names)[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def escape(text: str, also: str = "") -> str:
    """Percent-encode `%`, what cannot be printed, and the characters in `also`."""
    if text.isprintable() and not any(character in text for character in "%" + also):
        return text
    return "".join(
        character if character.isprintable() and character not in "%" + also else _percent(character)
        for character in text
    )


def escape_all(text: str) -> str:
    """Percent-encode all but ASCII letters, digits, `_`, `-` and `.`."""
    return "".join(character if character in _PLAIN else _percent(character) for character in text)


def _percent(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode(errors="surrogatepass"))


def unescape(text: str) -> str:
    if "%" not in text:
        return text
    first, *rest = text.encode(errors="replace").split(b"%")
    try:
        raw = first + b"".join(bytes.fromhex(piece[:2].decode()) + piece[2:] for piece in rest)
        return raw.decode(errors="surrogatepass")
    except ValueError:
        return text


def shell_word(text: str) -> str:
    """The text as one word of a command that a user may paste."""
    from shlex import quote  # It loads `re`, which an accepted commit does not need.

    return quote(visible(text))


def matches(pattern: str, text: str) -> bool:
    """`*` is any run of characters and `?` any one. Brackets are themselves, as test ids are full of them."""
    if "*" not in pattern and "?" not in pattern:
        return pattern == text
    from fnmatch import fnmatchcase

    return fnmatchcase(text, pattern.replace("**/", "*").replace("[", "[[]"))
