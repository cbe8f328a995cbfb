"""Run Git in one folder."""

from __future__ import annotations

import os

from harness.errors import ENVIRONMENT, HarnessError
from harness.process import Piped


class GitFailure(HarnessError):
    """`said` is Git's own account."""

    def __init__(self, arguments: tuple[str, ...], said: str) -> None:
        self.said = said
        name = next((word for word in arguments if not word.startswith("-") and "=" not in word), "")
        fix = "mend what Git reports, then run the command again"
        if "Please tell me who you are" in said or "empty ident" in said:
            said = "it does not know your name and e-mail address"
            fix = "run `git config --global user.name NAME` and `git config --global user.email ADDRESS`"
        super().__init__("git-failed", f"`git {name}` failed: {said.strip()[-800:]}", fix, ENVIRONMENT)


class Call(Piped):
    """A Git command that has started. Several may run side by side."""

    def __init__(
        self, root: str, arguments: tuple[str, ...], env: dict[str, str], own_group: bool = False
    ) -> None:
        super().__init__(["git", "-C", root, *arguments], env, own_group)
        self.arguments = arguments

    def output(self, data: bytes = b"") -> bytes:
        ended = self.finish(data)
        if ended.code:
            raise GitFailure(self.arguments, (ended.errors or ended.output).decode(errors="replace"))
        return ended.output


class Git:
    def __init__(self, root: str, env: dict[str, str]) -> None:
        self.root = root
        self.env = env
        self._calls: set[Call] = set()

    def start(self, *arguments: str, env: dict[str, str] | None = None) -> Call:
        self._calls -= {call for call in list(self._calls) if call.closed}
        self._calls.add(call := Call(self.root, arguments, {**self.env, **(env or {})}))
        return call

    def run(self, *arguments: str, data: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        return self.start(*arguments, env=env).output(data)

    def text(self, *arguments: str, data: bytes = b"", env: dict[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*arguments, data=data, env=env)).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """The answer to a question that Git may decline, such as an unset config key."""
        ended = self.start(*arguments).finish()
        return None if ended.code else os.fsdecode(ended.output).removesuffix("\n")

    def close(self) -> None:
        """End every command whose answer nobody has collected. Later calls start new ones."""
        while self._calls:
            self._calls.pop().close()
