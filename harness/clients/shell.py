"""Read a shell line as the programs that it would start, so that quoted text and heredocs stay text.

It sees through those that only start another: `env`, `sudo`, `sh -c`, Git's aliases and their like.
"""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from harness.values import Value

if TYPE_CHECKING:
    from tree_sitter import Node

_VARIABLES = ("simple_expansion", "expansion")
_DEEPEST = 12
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
# Between double quotes, an escaped character or a plain variable.
_EXPANDED = re.compile(r'\\([$`"\\])|\$\w+|\$\{\w+\}')
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")

# The programs that start the rest of their line, each with its options that take a value.
_PREFIXES = dict.fromkeys("builtin busybox command faketty nohup setsid unbuffer".split(), "") | {
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "flock": "-w -E",
    "ionice": "-c -n",
    "nice": "-n",
    "npx": "-p --package",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -C -D -p --user",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "uvx": "--from --with --python -p",
    "xargs": "-I -n -P -L -d -a -s -E",
}
_WITH_OPERAND = ("timeout", "flock")
_RUNNERS = ("uv", "poetry", "pipx", "pdm", "hatch", "pipenv", "npm", "pnpm", "yarn", "bundle", "mise")
_RUNNER_OPTIONS = "--with --from --spec --python -p --project --directory --extra --group"
_GIT_OPTIONS = "-c -C --git-dir --work-tree --namespace --config-env --attr-source"

_CONFIG_VALUED = ("-f", "--file", "--blob", "-t", "--type", "--default", "--comment")
_CONFIG_READS = {"get", "list", "-l", "--list", "--get", "--get-all", "--get-regexp"}
_CONFIG_REMOVALS = {"unset", "--unset", "--unset-all"}


class Call(Value):
    """One program. Its `words` are unquoted, and what only the shell could expand stays as it was written."""

    words: list[str]
    env: dict[str, str]
    folder: str
    stdin: str = ""
    writes: list[str] = []

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]

    def starting(self, words: list[str], env: dict[str, str] | None = None) -> Call:
        return Call(words, {**self.env, **(env or {})}, self.folder, self.stdin)


def after_options(words: list[str], valued: str = "") -> list[str]:
    """The words from the first that is no option. Each option in `valued` takes the next word with it."""
    place, takes_value = 0, valued.split()
    while place < len(words) and words[place].startswith("-"):
        if words[place] == "--":
            return words[place + 1 :]
        place += 2 if words[place] in takes_value else 1
    return words[place:]


def values_of(words: list[str], *options: str) -> list[str]:
    """What these options are given, after `=` or as the next word."""
    pairs = [*pairwise(words), *(word.partition("=")[::2] for word in words if "=" in word)]
    return [value for option, value in pairs if option in options]


def without_values(words: list[str], valued: Container[str]) -> Iterator[str]:
    """Each option in `valued` takes the next word with it, even one that looks like an option."""
    for word in (rest := iter(words)):
        yield word
        if word in valued:
            next(rest, None)


class GitCall:
    """A `git` command, split at its subcommand."""

    def __init__(self, command: Call) -> None:
        self.name, *self.arguments = after_options(command.arguments, _GIT_OPTIONS) or [""]
        self.settings = values_of(command.arguments[: -len(self.arguments) - 1], "-c", "--config-env")

    def stored(self) -> str | None:
        """The `KEY=VALUE` that `git config` would write."""
        if self.name != "config":
            return None
        words = list(without_values(self.arguments, _CONFIG_VALUED))
        keys = [word for word in words if not word.startswith("-") and word not in ("set", "unset")]
        writes = len(keys) > 1 or (keys and _CONFIG_REMOVALS.intersection(words))
        return "=".join(keys[:2]) if writes and not _CONFIG_READS.intersection(words) else None

    def scripts(self) -> list[str]:
        """What Git would run in turn: aliases, `rebase --exec` and `submodule foreach`."""
        found = []
        for setting in (*self.settings, self.stored() or ""):
            key, _, value = setting.partition("=")
            if key.lower().startswith("alias."):
                found.append(value[1:] if value.startswith("!") else f"git {value}")
        if self.name == "rebase":
            found += values_of(self.arguments, "-x", "--exec")
        if self.name == "submodule" and "foreach" in self.arguments:
            found.append(" ".join(after_options(self.arguments[self.arguments.index("foreach") + 1 :])))
        return found


def calls(line: str, folder: str) -> Iterator[Call]:
    for command in _parse(line, {}, folder):
        yield from _with_started(command, _DEEPEST)


def _with_started(command: Call, depth: int) -> Iterator[Call]:
    yield command
    if depth:
        scripts = (_parse(line, command.env, command.folder) for line in _scripts(command))
        for inner in (*_wrapped(command), *(found for script in scripts for found in script)):
            yield from _with_started(inner, depth - 1)


def _wrapped(command: Call) -> Iterator[Call]:
    program, arguments = command.program, command.arguments
    if program in _PREFIXES and not (program == "command" and arguments[:1] in (["-v"], ["-V"])):
        words, env = after_options(arguments, _PREFIXES[program])[program in _WITH_OPERAND :], {}
        while words and _ASSIGNMENT.match(words[0]):
            name, _, env[name] = words.pop(0).partition("=")
        yield command.starting(words, env)
    elif program in _RUNNERS and arguments[:1] in (["run"], ["exec"]):
        yield command.starting(after_options(arguments[1:], _RUNNER_OPTIONS))
    elif program.startswith("python") and "-m" in arguments[:3]:
        yield command.starting(arguments[arguments.index("-m") + 1 :])
    elif program == "git" and (git := GitCall(command)).name == "harness":
        yield command.starting(["harness", *git.arguments])


def _scripts(command: Call) -> list[str]:
    """The shell code that the command would run."""
    program, arguments = command.program, command.arguments
    if program == "eval":
        return [" ".join(arguments)]
    if program == "alias":
        return [word.partition("=")[2] for word in arguments]
    if program == "git":
        return GitCall(command).scripts()
    if program == "env":
        return [" ".join(arguments[1:])] if arguments[:1] in (["-S"], ["--split-string"]) else []
    if program in (*_SHELLS, "script", "su", "flock"):
        for place, word in enumerate(arguments):
            if word == "--command" or re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word):
                return after_options(arguments[place + 1 :], "-o -O")[:1]
        if program in _SHELLS and ("-s" in arguments or not after_options(arguments, "-o -O")):
            return [command.stdin]
    return []


def _parse(line: str, env: dict[str, str], folder: str) -> Iterator[Call]:
    # Most commands are let through unparsed, and must not pay for this.
    from harness.proof import parsing

    # The grammar takes a continuation for a space, even inside a word.
    line = re.sub(r"(?<!\\)\\\n", "", line)
    # It also loses a lone dash before a heredoc, as in `git commit -F - <<EOF`.
    source = re.sub(r" -(?= +<<)", r" \\-", line).encode(errors="replace")
    return _Reader(env, folder).read(parsing.parse("shell", source))


class _Reader:
    """Follows assignments and `cd` in the order of the text, as if every branch ran."""

    def __init__(self, env: dict[str, str], folder: str) -> None:
        self.env = dict(env)
        self.folder = folder
        self.redirects: dict[int, list[Node]] = {}
        self.printed = ""

    def read(self, root: Node) -> Iterator[Call]:
        # A long chain of `&&` nests too deep for recursion.
        waiting = [(root, "")]
        while waiting:
            node, parent = waiting.pop()
            waiting += [(child, node.type) for child in reversed(node.named_children)]
            if node.type == "command":
                yield self.command(node)
            elif node.type == "redirected_statement":
                yield from self.statement(node)
            elif node.type == "declaration_command":
                words = [self.word(child) for child in node.children]
                pairs = (word.partition("=") for word in words[1:])
                self.env.update({name: value for name, equals, value in pairs if equals})
                yield Call(words, dict(self.env), self.folder)
            elif node.type == "variable_assignment" and parent not in ("command", "declaration_command"):
                self.env.update(self.assignments([node]))
            elif node.type == "unset_command":
                for name in node.named_children:
                    self.env.pop(self.word(name), None)

    def statement(self, node: Node) -> Iterator[Call]:
        """The grammar hangs a redirection on a whole list, where the shell gives it to the last command."""
        target = node.child_by_field_name("body")
        redirects = [child for child in node.named_children if child.type.endswith("_redirect")]
        while target and target.type in ("list", "pipeline", "negated_command") and target.named_children:
            target = target.named_children[-1]
        if target and target.type == "command":
            self.redirects[target.id] = redirects
        else:
            yield self.redirected(Call([], dict(self.env), self.folder), redirects)

    def command(self, node: Node) -> Call:
        parts = node.children_by_field_name("name") + node.children_by_field_name("argument")
        words = [word for part in parts for word in self.words(part)]
        piped = node.prev_sibling is not None and node.prev_sibling.type in ("|", "|&")
        env = {**self.env, **self.assignments(node.named_children)}
        command = Call(words, env, self.folder, self.printed if piped else "")
        self.redirected(command, node.children_by_field_name("redirect") + self.redirects.pop(node.id, []))
        operands = after_options(command.arguments)
        self.printed = " ".join(operands) if command.program in ("echo", "printf") else command.stdin
        if command.program in ("cd", "pushd") and operands:
            self.folder = os.path.normpath(os.path.join(self.folder, operands[0]))
        return command

    def redirected(self, command: Call, redirects: list[Node]) -> Call:
        for node in redirects:
            # Arguments that follow a redirection are parsed as part of it.
            targets = [self.word(target) for target in node.children_by_field_name("destination")]
            command.words += [*targets[1:], *map(self.word, node.children_by_field_name("argument"))]
            if any(">" in child.type for child in node.children):
                command.writes += targets[:1]
            for child in node.named_children:
                if child.type == "heredoc_body" or node.type == "herestring_redirect":
                    command.stdin = self.word(child)
            self.redirected(command, node.children_by_field_name("redirect"))
        return command

    def assignments(self, nodes: list[Node]) -> dict[str, str]:
        pairs = (self.word(node).partition("=") for node in nodes if node.type == "variable_assignment")
        return {name: value for name, _, value in pairs}

    def words(self, node: Node) -> list[str]:
        inner = node.named_children[0] if node.type == "command_name" and node.named_children else node
        return self.word(inner).split() if inner.type in _VARIABLES else [self.word(inner)]

    def word(self, node: Node) -> str:
        text = (node.text or b"").decode(errors="replace")
        if node.type == "word":
            return re.sub(r"\\(.)", r"\1", text)
        if node.type == "raw_string":
            return text[1:-1]
        if node.type == "ansi_c_string":
            return text[2:-1].replace("\\n", "\n").replace("\\'", "'")
        if node.type in _VARIABLES:
            return self.env.get(text.strip("${}"), text)
        if node.type == "string":
            return _EXPANDED.sub(self.expanded, text[1:].removesuffix('"'))
        if node.type in ("concatenation", "variable_assignment"):
            return "".join(self.word(child) for child in node.children)
        return text

    def expanded(self, found: re.Match[str]) -> str:
        return found[1] or self.env.get(found[0].strip("${}"), found[0])
