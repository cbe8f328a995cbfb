"""Finds tests of a language with braces whose body is empty, or only prints and asserts constants."""

from __future__ import annotations

import re

from harness.assertions.traces import Trace

# These read code with its spaces taken out and each string replaced by `"N"`.
CONSTANT = r'(?:"\d+"|-?\d[\d_.]*|true|false|nil)'
CONSTANTS = rf"(?:{CONSTANT}(?:,{CONSTANT})*,?)?"
SAME = rf"(?P<side>{CONSTANT})(?:,|==)(?P=side)"


class CompiledFile:
    """A language supplies `bodies`, and patterns for a string, a statement's end and an inert statement."""

    STRING: str
    END: str
    INERT: str

    def __init__(self, path: str, source: bytes) -> None:
        self.strings: dict[str, int] = {}
        tokens = rf"(?s)//[^\n]*|/\*.*?\*/|{self.STRING}"
        self.code = re.sub(tokens, self._blank, source.decode(errors="replace"))

    def bodies(self, name: str) -> list[str]:
        """The code of each test that has this name."""
        raise NotImplementedError

    def traces(self, name: str) -> list[Trace]:
        return [Trace(self._can_fail(body)) for body in self.bodies(name)]

    def _blank(self, token: re.Match[str]) -> str:
        is_comment = token[0].startswith("/")
        return " " if is_comment else f'"{self.strings.setdefault(token[0], len(self.strings))}"'

    def _can_fail(self, body: str) -> bool:
        for statement in re.split(self.END, body):
            statement = "".join(statement.split())
            if statement in ("return", "returnOk(())"):
                return False
            if statement and (len(statement) > 200 or not re.fullmatch(self.INERT, statement)):
                return True
        return False


def blocks(code: str, opening: str) -> list[str]:
    """What stands between each match of `opening`, which ends in a brace, and the brace that closes it."""
    found = []
    for start in re.finditer(opening, code):
        depth = 1
        for brace in re.compile("[{}]").finditer(code, start.end()):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                found.append(code[start.end() : brace.start()])
                break
    return found
