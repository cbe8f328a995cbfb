"""What keeps the source readable. import-linter checks the layers."""

import ast
import functools
import graphlib

from tests.project import ROOT


@functools.cache
def trees():
    paths = (ROOT / "harness").rglob("*.py")
    names = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in paths}
    return {name.removesuffix(".__init__"): ast.parse(path.read_text()) for name, path in names.items()}


def imports(tree):
    """Wherever they stand: at the top, in a function, or under TYPE_CHECKING."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield whole if (whole := f"{node.module}.{alias.name}") in trees() else node.module


def test_no_modules_import_each_other():
    graph = {name: set(imports(tree)) & (trees().keys() - {name}) for name, tree in trees().items()}
    assert "harness.gate.testing" in graph["harness.gate.admitting"]
    graphlib.TopologicalSorter(graph).prepare()


def test_the_rules_are_pure():
    allowed = (
        "harness.rules",
        "harness.model",
        "harness.errors",
        "harness.values",
        "__future__",
        "typing",
        "collections",
        "re",
        "zlib",
    )
    used = {
        name
        for module, tree in trees().items()
        if module.startswith("harness.rules")
        for name in imports(tree)
    }
    assert used and [name for name in used if not name.startswith(allowed)] == []


def test_the_commands_only_call_the_project():
    doors = ("harness.cli.doors",)
    used = {
        name
        for module, tree in trees().items()
        if module.split(".")[1:2] == ["cli"] and module not in doors
        for name in imports(tree)
    }
    assert "harness.project" in used
    lower = ("git", "gate", "store", "history", "suites", "report", "run", "commands.project_state")
    reached = {name for name in used if name.startswith(tuple(f"harness.{one}" for one in lower))}
    assert reached <= {"harness.run.options"}
