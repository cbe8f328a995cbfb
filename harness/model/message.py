"""Commit messages and their trailers."""

from __future__ import annotations

from harness.model.text import unescape

FEATURE = "Feature"
GREEN = "Harness-Green"
PASSED = "Harness-Passed"
PROOF = "Proof"
TEST_CHANGE = "Test-Change"
PLAN_CHANGE = "Plan-Change"
_OWN_KEYS = {key.lower() for key in (FEATURE, GREEN, PASSED, PROOF, TEST_CHANGE, PLAN_CHANGE)}

_PICKED = "(cherry picked from commit "
_MAKING = {
    *"generated made created written authored co-authored assisted built produced sent powered".split()
}
_SCISSORS = " ------------------------ >8 ------------------------"
_REVERTS = "This reverts commit "


def clean(text: str, comment: str | None) -> str:
    """What Git will make of a message file. Comments count only where an editor was opened."""
    lines: list[str] = []
    for line in text.split("\n"):
        if line.rstrip("\r") == (comment or "#") + _SCISSORS:
            break
        line = line.rstrip(" \t\r")
        if not (comment and line.startswith(comment)) and (line or (lines and lines[-1])):
            lines.append(line)
    return "\n".join(lines).rstrip("\n")


def _key(line: str) -> str:
    """The key of a line that reads as a trailer, in lower case. For any other line it is empty."""
    key, colon, _ = line.partition(":")
    key = key.rstrip()
    return key.lower() if colon and key.isascii() and key.replace("-", "").isalnum() else ""


def _is_divider(line: str) -> bool:
    return line.startswith("---") and not line[3:4].strip()


def _is_footer(line: str) -> bool:
    """Whether the line only says what made the commit, gives a link, or names an issue."""
    # A squash message indents the messages that it quotes, or starts each with a bullet.
    if line.startswith((" ", "\t", "* ", "- ")):
        return False
    words = [word.strip("_*([<>])") for word in line.lower().split()]
    makes = any(
        word in _MAKING and after in ("with", "by", "using", "from", "via", "in")
        for word, after in zip(words[:5], words[1:], strict=False)
    )
    refers = any("://" in word or word.partition("#")[2].rstrip(".,").isdigit() for word in words)
    return makes or (refers and len(words) <= 6) or line.strip() == "--"


def _trailers_in(lines: list[str], paragraph: range) -> list[range] | None:
    """The lines of each trailer of a paragraph. None where the paragraph is prose."""
    found: list[range] = []
    others = []
    for number in paragraph:
        line = lines[number]
        if _key(line) or line.startswith((_PICKED, "#")):
            found.append(range(number, number + 1))
        elif found and found[-1].stop == number and line[0] in " \t":
            found[-1] = range(found[-1].start, number + 1)
        elif not _is_footer(line):
            others.append(line)
    # Git allows other lines beside one that it writes itself, while a quarter of all are trailers.
    by_git = any(lines[trailer.start].startswith(("Signed-off-by: ", _PICKED)) for trailer in found)
    return found if not others or (by_git and 3 * len(found) >= len(others)) else None


def _closing(lines: list[str], end: int) -> list[range]:
    """The trailers of the paragraphs that close the first `end` lines. The first paragraph has none."""
    found: list[range] = []
    below_is_prose = False
    for border in range(end - 1, 0, -1):
        if lines[border].strip() and not _is_divider(lines[border]):
            continue
        paragraph, end = range(border + 1, end), border
        trailers = _trailers_in(lines, paragraph)
        if trailers is None:
            break
        own = [trailer for trailer in trailers if _key(lines[trailer.start]) in _OWN_KEYS]
        if below_is_prose and own and _is_quoted(lines, own, border):
            break
        found[:0] = trailers
        below_is_prose |= sum(map(len, trailers)) < len(paragraph)
    return found


def _is_quoted(lines: list[str], own: list[range], start: int) -> bool:
    """The harness writes its trailers last, so above other text they are those of a squashed commit."""
    stamped = any(_key(lines[trailer.start]) == GREEN.lower() for trailer in own)
    return stamped or (
        any(_key(lines[trailer.start]) == FEATURE.lower() for trailer in own)
        and any(_key(line) == FEATURE.lower() for line in lines[1:start])
    )


class Message:
    """Trailers stand in the closing paragraphs, so that each may have its own `-m`.

    They count wherever Git finds them, and also above or beside the footer that a coding tool adds.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._lines = lines = text.strip("\n").split("\n")
        self._places = _closing(lines, len(lines))
        if divider := next((number for number, line in enumerate(lines) if _is_divider(line)), 0):
            # For Git, what follows this line is no part of the message.
            self._places = sorted({*_closing(lines, divider), *self._places}, key=lambda place: place.start)
        rows = (" ".join(lines[number].strip() for number in place) for place in self._places)
        self.trailers = [
            (row.partition(":")[0].rstrip(), row.partition(":")[2].strip()) for row in rows if _key(row)
        ]

    @property
    def subject(self) -> str:
        return self._lines[0].strip()

    @property
    def story(self) -> str:
        """Subject and body. `Note: …` may close a body, so only known trailers are left out."""
        keys = {_key(self._lines[place.start]) for place in self._places}
        return self._gathered(
            {key for key in keys if key in _OWN_KEYS or key.endswith(("-by", "-id"))}, []
        ).strip()

    def values(self, key: str) -> list[str]:
        return [value for name, value in self.trailers if name.lower() == key.lower() and value]

    def feature(self) -> str | None:
        """What the stamp of a commit names: a feature, or `none`."""
        return next(map(unescape, reversed(self.values(FEATURE))), None)

    def fixes(self) -> str | None:
        """The subject that a message for `git rebase --autosquash` names."""
        subject = self.subject
        while subject.startswith(("fixup! ", "squash! ", "amend! ")):
            subject = subject.partition(" ")[2]
        return subject if subject != self.subject else None

    def reverted(self) -> str | None:
        """What a message written by `git revert` names."""
        after = self.text.partition(_REVERTS)[2].split(maxsplit=1)
        name = after[0].rstrip(".,") if after else ""
        return name if len(name) >= 7 and not name.strip("0123456789abcdef") else None

    def reverted_title(self) -> str | None:
        """What the subject `Revert "TITLE"` quotes. A host's own revert may name no commit."""
        start, _, rest = self.subject.partition('"')
        return (rest.rpartition('"')[0] or None) if start == "Revert " else None

    def _gathered(self, unwanted: set[str], added: list[str]) -> str:
        """Git reads trailers in the last paragraph only, so they are gathered there."""
        lines, moved = self._lines, {number for place in self._places for number in place}
        prose: list[str] = []
        for number, line in enumerate(lines):
            if number not in moved and (line or number - 1 not in moved or prose[-1]):
                prose.append(line)
        kept = [lines[n] for place in self._places if _key(lines[place.start]) not in unwanted for n in place]
        return "\n\n".join(["\n".join(prose).rstrip("\n"), "\n".join(kept + added)]).rstrip("\n")

    def stamped(self, trailers: list[tuple[str, str]]) -> str:
        """The message with these trailers in place of any of the same keys. An old green never survives."""
        unwanted = {GREEN.lower(), PASSED.lower(), *(key.lower() for key, _ in trailers)}
        return self._gathered(unwanted, [f"{key}: {value}" for key, value in trailers]) + "\n"
