"""Outlines a Rust file. No Rust function runs on loading, but some run while the crate is compiled."""

from __future__ import annotations

from functools import partial

import tree_sitter_rust
from tree_sitter import Node

from harness.proof.functions.outline import Function
from harness.proof.functions.rust_emptying import attributes, emptying
from harness.proof.functions.rust_tests import marks_test
from harness.proof.functions.trees import code_of, field, parse_strictly, parts, text


def outline(path: str, source: bytes) -> Function:
    module, root = Function(), parse_strictly(tree_sitter_rust.language(), source)
    makes_macros = any(
        item.type in ("use_declaration", "extern_crate_declaration", "attribute_item")
        and "proc_macro" in text(item)
        for item in parts(root)
    )
    if not makes_macros and not _is_build_script(path):
        _read(root, module, "")
    return module


def _is_build_script(path: str) -> bool:
    *folders, name = path.split("/")
    return name == "build.rs" and "src" not in folders


def _read(container: Node | None, module: Function, prefix: str) -> None:
    items = parts(container)
    if any(item.type == "inner_attribute_item" and marks_test(item) for item in items):
        return
    for item in items:
        if not field(item, "body") or any(map(marks_test, attributes(item))):
            continue
        heading = [field(item, name) for name in ("name", "trait", "type")]
        label = prefix + " ".join("".join(text(part).split()) for part in heading)
        if item.type == "function_item":
            Function(module, label, partial(code_of, item), partial(emptying, item))
        elif item.type in ("mod_item", "impl_item", "trait_item"):
            _read(field(item, "body"), module, f"{label}::")
