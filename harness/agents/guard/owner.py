"""The commands that are the owner's.

They ask for a terminal, but an agent can fake one and some clients hand it a real one. So they are
denied however they are run.
"""

from __future__ import annotations

import re

from harness.agents.guard.command import Command, after_options
from harness.rules import ownership

_OWNED = [name.split() for name in ownership.OWNERS]
_VALUED = ("-m", "--message", "--reason")

_TERMINALS = ("script", "expect", "socat", "tmux", "screen", "ssh", "winpty")
_INTERPRETERS = ("python", "perl", "ruby", "node")
_TERMINAL_CALL = re.compile(r"\b(pty|pexpect|ptyprocess|openpty|forkpty)\b", re.I)
# Inside another language the words may be items of a list.
_MENTION = re.compile(r"harness\W+(" + "|".join(r"\W+".join(words) for words in _OWNED) + r")\b")


def judge(command: Command) -> str | None:
    if command.program in ("harness", "git-harness"):
        return _judge_arguments(command.arguments)
    text = " ".join([*command.arguments, command.stdin])
    is_terminal = command.program in _TERMINALS or (
        command.program.startswith(_INTERPRETERS) and _TERMINAL_CALL.search(text)
    )
    mention = _MENTION.search(text) if is_terminal else None
    return _reason(re.findall(r"\w+", mention[1])) if mention else None


def _judge_arguments(arguments: list[str]) -> str | None:
    words = arguments[: arguments.index("--")] if "--" in arguments else arguments
    flags = {word for before, word in zip(["", *words], words, strict=False) if before not in _VALUED}
    if flags & {"--help", "-h"}:
        return None
    if "--as-owner" in flags:
        return "`--as-owner` is for the project's owner, not for an agent"
    names = after_options(words, "-C")
    return next((_reason(owned) for owned in _OWNED if names[: len(owned)] == owned), None)


def _reason(words: list[str]) -> str:
    return f"`harness {' '.join(words)}` is for the project's owner, not for an agent"
