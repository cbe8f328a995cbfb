"""Spot the shortcuts round the gate in what an agent is about to do. It is no sandbox.

There are three kinds: making Git skip its hooks, changing the hooks' files, and acting as the owner.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import takewhile

from harness.clients import shell
from harness.clients.shell import Call, GitCall, after_options, values_of, without_values
from harness.model.text import one_line
from harness.rules import ownership

# Every shortcut names one of these. Most commands do not, and are spared the parser.
_SUSPECT = r"(?i)git|harness|hook|husky|commit"
_HARNESS = ("harness", "git-harness")
_HOOKS_MOVED = "changing `core.hooksPath` takes the hooks away from Git"

_COMMITTING = ("commit", "merge", "pull")
_LONG_VALUED = (
    "--message --file --author --date --reuse-message --reedit-message --fixup --template --cleanup "
    "--trailer --pathspec-from-file --strategy --strategy-option --into-name"
).split()
# The letters whose value may be the next word, and those whose value is only ever attached.
_SHORT_VALUED = {"commit": "mFCct", "merge": "mFsX", "pull": "sXo"}
_SHORT_ATTACHED = "Su"

_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-merge")
_HOOK_FILES = (*_HOOKS, *(f"{hook}.legacy" for hook in _HOOKS))
_HOOK_FOLDER = r"(?:^|/)(?:\.git/hooks|\.githooks|\.husky(?:/_)?)(?:/([^/]+))?$"
_GATE_FOLDER = r"(?:^|/)\.git/harness-hooks(?:/|$)"
_ASKED = r"(?:\$\(|`)\s*git rev-parse [^)`]*?--(?:git-path ([\w/.-]+)|[\w-]*git[\w-]*-dir)\s*[)`]"
_UNKNOWN = r"\$\{?\w+\}?|\{[^}]*\}"

_CHANGE_ALL = ("rm", "rmdir", "unlink", "shred", "trash", "truncate", "tee", "mv", "chown", "chattr")
_CHANGE_LAST = ("cp", "ln", "install", "rsync")
_HOOK_RUNNERS = ("pre-commit", "pre_commit", "prek", "lefthook", "husky")

_OWNED = [name.split() for name in ownership.OWNERS]
_PROPOSABLE = [name for name, command in ownership.COMMANDS.items() if command.proposable]
# The options of the owner's commands that take a value, which may itself look like an option.
_OWNERS_VALUED = frozenset(
    "-m --message --reason --description --step --category --priority --phase --depends-on --tests --test "
    "--verify --output --epic --feature".split()
)

_TERMINALS = ("script", "expect", "socat", "tmux", "screen", "ssh", "winpty")
_INTERPRETERS = ("python", "perl", "ruby", "node")
_TERMINAL_CALL = r"(?i)\b(pty|pexpect|ptyprocess|openpty|forkpty)\b"
# Inside another language the words may be items of a list.
# On a terminal, a plain `review` takes decisions by key.
_MENTIONS = [*(r"\W+".join(words) for words in _OWNED), "review"]
_MENTION = r"harness\W+(" + "|".join(_MENTIONS) + r")\b"


def judge_command(line: str, folder: str = ".") -> str | None:
    """Why a shell command that starts in `folder` is denied, or None."""
    among_hooks = "/.git" in folder or "/.husky" in folder
    if not among_hooks and not re.search(_SUSPECT, re.sub(r"\\\n|['\"\\]", "", line)):
        return None
    for command in shell.calls(line, folder):
        if reason := _skips_hooks(command) or _acts_as_owner(command) or _changes_hooks(command):
            return reason
    return None


def judge_paths(paths: Iterable[str], folder: str) -> str | None:
    """Why one of these files may not be written, or None."""
    for path in paths:
        if _is_ours(_resolve(path, folder)):
            return f"{one_line(path, 120)} is how Git reaches the gate, so it must stay as it is"
    return None


def _skips_hooks(command: Call) -> str | None:
    if command.program in ("export", "declare", "typeset"):
        # These outlive the line in a client that keeps its shell. A bare SKIP means too many things.
        exported = {word.partition("=")[0] for word in command.arguments}
        env = {name: value for name, value in command.env.items() if name in exported}
        return _switch({name: value for name, value in env.items() if name != "SKIP" or "harness" in value})
    if command.program in _HARNESS and command.arguments[:1] in (["done"], ["commit"]):
        return _switch(command.env)
    if command.program != "git":
        return None
    call = GitCall(command)
    if _moves_hooks(call.stored() or ""):
        return _HOOKS_MOVED
    if call.name == "commit-tree":
        return "`git commit-tree` makes a commit that no hook sees"
    if call.name == "history" and call.arguments[:1] == ["fixup"] and "--dry-run" not in call.arguments:
        return "`git history fixup` commits what is staged, and no hook sees it"
    if call.name not in _COMMITTING and f"alias.{call.name}=" not in " ".join(call.settings):
        return None
    if any(map(_moves_hooks, call.settings)):
        return f"`core.hooksPath` makes `git {call.name}` skip the hooks"
    flag = _skipping_flag(call) if call.name in _COMMITTING else None
    return f"`git {call.name} {flag}` skips the hooks" if flag else _switch(command.env)


def _moves_hooks(setting: str) -> bool:
    return setting.partition("=")[0].lower() == "core.hookspath"


def _switch(env: dict[str, str]) -> str | None:
    for name, value in env.items():
        if name.startswith("GIT_CONFIG_") and "core.hookspath" in value.lower():
            return f"`core.hooksPath` in {name} makes Git skip the hooks"
        if name in ("HUSKY", "LEFTHOOK") and value in ("0", "false"):
            return f"{name}={value} switches the hooks off"
        if name in ("SKIP", "PREK_SKIP", "HUSKY_SKIP_HOOKS", "HARNESS_RECEIPT") and value:
            return f"{name} makes a commit skip hooks"
    return None


def _skipping_flag(call: GitCall) -> str | None:
    """Git takes any unique prefix of a long option, and the last of a pair wins."""
    found = None
    words = iter(call.arguments)
    for word in words:
        if word == "--":
            break
        if word.startswith("--"):
            if word.startswith("--no-v") and "--no-verify".startswith(word):
                found = "--no-verify"
            elif word == "--verify":
                found = None
            elif any(option.startswith(word) for option in _LONG_VALUED):
                next(words, None)
        elif word.startswith("-"):
            for place, letter in enumerate(word[1:], 2):
                # To `merge` and `pull`, -n is --no-stat.
                if letter == "n" and call.name == "commit":
                    found = "-n"
                if letter in _SHORT_VALUED[call.name] and place == len(word):
                    next(words, None)
                if letter in _SHORT_VALUED[call.name] + _SHORT_ATTACHED:
                    break
    return found


def _changes_hooks(command: Call) -> str | None:
    if command.program in _HOOK_RUNNERS and command.arguments[:1] == ["uninstall"]:
        return f"`{command.program} uninstall` removes hooks that call the gate"
    changed = [*command.writes, *_changed(command)]
    if "hookspath" in " ".join([*command.words, command.stdin]).lower():
        if any(_resolve(path, command.folder).endswith(".git/config") for path in changed):
            return _HOOKS_MOVED
    return judge_paths(changed, command.folder)


def _resolve(path: str, folder: str) -> str:
    whole = os.path.join(folder, path)
    answered = re.sub(_ASKED, lambda asked: f".git/{asked[1] or ''}", whole)
    return os.path.normpath(answered.replace("$GIT_DIR", ".git"))


def _is_ours(path: str) -> bool:
    if re.search(_GATE_FOLDER, path):
        return True
    match = re.search(_HOOK_FOLDER, path)
    if match is None:
        return False
    pattern = re.sub(_UNKNOWN, "*", match[1] or "*")
    return any(fnmatchcase(name, pattern) for name in _HOOK_FILES)


def _changed(command: Call) -> list[str]:
    program, arguments = command.program, command.arguments
    operands = [word for word in arguments if word and not word.startswith("-")]
    if program in _CHANGE_ALL or (program == "git" and operands[:1] in (["rm"], ["mv"])):
        return operands
    if program in _CHANGE_LAST and len(operands) > 1:
        *sources, target = operands
        if not _is_folder(_resolve(target, command.folder)):
            return [target]
        return [os.path.join(target, os.path.basename(source)) for source in sources]
    if program == "chmod":
        return [] if re.fullmatch(r"[ugoa]*\+[rwx]+|0?7[0-7]{2}", "".join(operands[:1])) else operands
    if program in ("sed", "perl") and any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in arguments):
        return operands
    if program == "dd":
        return [word[3:] for word in arguments if word.startswith("of=")]
    if program == "find" and {"-delete", "rm", "chmod", "mv"}.intersection(arguments):
        names = values_of(arguments, "-name") or ["*"]
        starts = [start for start in operands[:1] if _is_folder(_resolve(start, command.folder))]
        return [os.path.join(start, name) for start in starts for name in names]
    return []


def _is_folder(path: str) -> bool:
    match = re.search(_HOOK_FOLDER, path)
    return bool(match and match[1] is None)


def _acts_as_owner(command: Call) -> str | None:
    """The owner's commands ask for a terminal, but an agent can fake one or be handed a real one."""
    if command.program in _HARNESS:
        return _owners_arguments(command.arguments)
    text = " ".join([*command.arguments, command.stdin])
    is_terminal = command.program in _TERMINALS or (
        command.program.startswith(_INTERPRETERS) and re.search(_TERMINAL_CALL, text)
    )
    mention = re.search(_MENTION, text) if is_terminal else None
    return _only_the_owner(re.findall(r"(?:--)?\w+", mention[1])) if mention else None


def _owners_arguments(arguments: list[str]) -> str | None:
    flags = set(takewhile(lambda word: word != "--", without_values(arguments, _OWNERS_VALUED)))
    if flags & {"--help", "-h"}:
        return None
    if "--as-owner" in flags:
        return "`--as-owner` is for the project's owner, not for an agent"
    names = after_options(arguments, "-C")
    for owned in _OWNED:
        path = [word for word in owned if not word.startswith("-")]
        if names[: len(path)] == path and flags.issuperset(owned[len(path) :]):
            is_proposal = "--propose" in flags and " ".join(owned) in _PROPOSABLE
            return None if is_proposal else _only_the_owner(owned)
    return None


def _only_the_owner(words: list[str]) -> str:
    name = " ".join(words)
    offer = ". Add `--propose` to ask for it" if name in _PROPOSABLE else ""
    return f"`harness {name}` is for the project's owner, not for an agent{offer}"
