"""What the `git` process above a hook was asked to do. Git tells its hooks very little."""

from __future__ import annotations

import os

from harness import files
from harness.process import Piped

_GLOBALS_WITH_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env")
_SHORT_WITH_VALUE = "mFCct"
_LONG_WITH_VALUE = (
    "--author",
    "--cleanup",
    "--date",
    "--file",
    "--fixup",
    "--message",
    "--pathspec-from-file",
    "--reedit-message",
    "--reuse-message",
    "--squash",
    "--template",
    "--trailer",
)


class Invocation:
    """Only a hint: `command` is empty where the command line cannot be read."""

    def __init__(self, argv: list[str]) -> None:
        self.command = ""
        self.amend = False
        self.no_verify = False
        self.signing_key = ""
        words = iter(argv[1:])
        for word in words:
            if word in _GLOBALS_WITH_VALUE:
                next(words, None)
            elif not word.startswith("-"):
                self.command = word
                break
        for word in words:
            if word == "--":
                break
            if word in _LONG_WITH_VALUE or (word.startswith("-") and self._take(word)):
                next(words, None)

    def _take(self, option: str) -> bool:
        """Note one option, and say whether the next word is its value."""
        if option.startswith("--"):
            # Git accepts any prefix that is not ambiguous.
            if len(option) >= 4 and "--amend".startswith(option):
                self.amend = True
            elif len(option) >= 9 and "--no-verify".startswith(option):
                self.no_verify = True
            elif option == "--verify":
                self.no_verify = False
            elif option.startswith("--gpg-sign="):
                self.signing_key = option.partition("=")[2]
            return False
        for position, letter in enumerate(option[1:], 2):
            if letter == "n" and self.command == "commit":
                self.no_verify = True
            elif letter == "S":
                self.signing_key = option[position:]
            if letter in _SHORT_WITH_VALUE + "Su":
                return letter in _SHORT_WITH_VALUE and position == len(option)
        return False


def of_process(pid: int, message: str) -> Invocation:
    raw = files.read(f"/proc/{pid}/cmdline")
    if raw is not None:
        return Invocation(os.fsdecode(raw).split("\0")[:-1])
    if pid and os.path.exists("/bin/ps"):
        # Without /proc, as on macOS, the words of a message run together with the options.
        output = Piped(["/bin/ps", "-ww", "-o", "args=", "-p", str(pid)], {}).finish().output
        words, told = os.fsdecode(output).replace("\\012", " ").split(), set(message.split())
        starts = (
            n
            for n, word in enumerate(words)
            if word.startswith("--message") or (word[0], word[-1]) == ("-", "m")
        )
        start = next(starts, len(words)) + 1
        return Invocation(words[:start] + ["text" if word in told else word for word in words[start:]])
    return Invocation([])
