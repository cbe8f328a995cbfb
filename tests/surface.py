"""Prints the public names with their parameters and attributes, and each command's options.

With an argument, it describes the names in that JSON list in place of finding them.
"""

import ast
import importlib
import inspect
import json
import pathlib
import sys

import click

import harness


def describe(thing):
    if isinstance(thing, click.Command) or not callable(thing):
        return [repr(thing)] if isinstance(thing, (str, int)) else []
    own = [f".{name}" for name in dir(thing) if inspect.isclass(thing) and not name.startswith("_")]
    parameters = inspect.signature(thing).parameters.values()
    return (
        own
        + [f"{n} {one.name}" for n, one in enumerate(parameters)]
        + [f"{one.name} is optional" for one in parameters if one.default is not one.empty]
    )


def commands(group, path):
    for name in [*group.list_commands(None), *["hook", "agent-hook"] * (not path)]:
        command = group.get_command(None, name)
        yield (
            f"{path}{name}",
            [option for parameter in command.params for option in parameter.opts if option[0] == "-"],
        )
        yield from commands(command, f"{name} ") if isinstance(command, click.Group) else ()


def public_names():
    names, top = [], pathlib.Path(harness.__file__).parent
    for path in [top / "errors.py", *top.rglob("__init__.py")]:
        module = ".".join(path.relative_to(top.parent).with_suffix("").parts).removesuffix(".__init__")
        body = ast.parse(path.read_text()).body
        own = [node.name for node in body if hasattr(node, "name")]
        own += [
            n.id
            for node in body
            if isinstance(node, ast.Assign)
            for t in node.targets
            for n in ast.walk(t)
            if hasattr(n, "id")
        ]
        own += getattr(importlib.import_module(module), "__all__", [])
        names += [f"{module}:{name}" for name in own if name[0] != "_" and name != "TYPE_CHECKING"]
    return names


names = json.loads(sys.argv[1]) if sys.argv[1:] else public_names()
found = {
    name: describe(getattr(importlib.import_module(name.split(":")[0]), name.split(":")[1])) for name in names
}
print(
    json.dumps(
        {"names": found, "commands": dict(commands(importlib.import_module("harness.cli").harness, ""))}
    )
)
