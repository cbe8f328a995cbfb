"""Finds a Rust test by its run-time name."""

import re

from harness.assertions.compiled import CONSTANT, CONSTANTS, SAME, CompiledFile, blocks


class RustFile(CompiledFile):
    STRING = r"""\bb?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\[^']+|\\'|[^'\\])'"""
    END = ";"
    INERT = (
        rf"(?:e?print(?:ln)?|dbg)!\({CONSTANTS}\)"
        rf"|(?:debug_)?assert(?:_eq)?!\((?:true|{SAME})(?:,{CONSTANTS})?\)"
        rf"|let\w+(?::&?\w+)?={CONSTANT}|let_=\w+|Ok\(\(\)\)|\(\)"
    )

    def bodies(self, name: str) -> list[str]:
        *modules, test = name.split("::")
        code = self.code
        for module in modules:
            # The outer modules are often files, and then have no `mod … {` here.
            code = "\n".join(blocks(code, rf"\bmod\s+{re.escape(module)}\s*\{{")) or code
        return blocks(code, rf"\bfn\s+(?:r#)?{re.escape(test)}\s*\(\s*\)[^{{}};]*\{{")
