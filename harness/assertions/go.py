"""Finds a Go test or subtest by its run-time name."""

import re

from harness.assertions.compiled import CONSTANT, CONSTANTS, SAME, CompiledFile, blocks


class GoFile(CompiledFile):
    STRING = r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
    END = r"[;\n]"
    INERT = (
        rf"(?:\w+\.(?:Logf?|Parallel|Helper)|(?:fmt|log)\.Print(?:f|ln)?|print(?:ln)?)\({CONSTANTS}\)"
        rf"|(?:assert|require)\.(?:True\(\w+,true|Equal\(\w+,{SAME})\)"
        rf"|\w+:?={CONSTANT}|_=\w+"
    )

    def bodies(self, name: str) -> list[str]:
        test, *subtests = name.split("/")
        found = blocks(self.code, rf"\bfunc\s+{re.escape(test)}\s*\([^(){{}}]*\)\s*\{{")
        for title in subtests:
            numbers = [str(at) for text, at in self.strings.items() if text[1:-1].replace(" ", "_") == title]
            opening = rf'\.Run\(\s*"(?:{"|".join(numbers)})"\s*,\s*func\s*\([^(){{}}]*\)\s*\{{'
            found = [inner for body in found for inner in blocks(body, opening)]
        return found
