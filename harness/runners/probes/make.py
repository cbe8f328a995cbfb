"""Run one line of a makefile's recipe, and record how each of the project's programs in it ends."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile

from harness.runners import scripts
from harness.runners.probes.python.harness_probe_record import Record
from harness.runners.results import FAILED, PASSED

# ELF, and the two kinds of Mach-O.
COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
TOKEN = re.compile(r"""(?s)\\\n|[<>]&|[;&|()\n]|(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;&|()<>'"\\])+|[<>]""")
BEFORE_A_COMMAND = {";", "&", "|", "(", "\n", "{", "!", "if", "then", "else", "elif", "while", "until", "do"}
# In a line with one of these, a word that seems to start a command may be something else.
UNCLEAR = re.compile(r"`|(^|\s)#|<<|\$\(|\(\(|\[\[|\bcase\b|\$\{[^}]*[^\w}]")
# It is given the file for the notes, and then the command. A note is its exit code, folder and program.
NOTING = 'notes=$1; shift; "$@"; code=$?; printf "%s\\0" "$code" "$PWD" "$1" >>"$notes"; exit "$code"'


def run(arguments: list[str]) -> int:
    shell, target, _, line = arguments
    with tempfile.NamedTemporaryFile() as notes:
        noting = shlex.join(["/bin/sh", "-c", NOTING, "sh", notes.name])
        noted = _with_notes(line, noting) if _always_runs(target) else line
        # Inherited descriptors stay open, as make's job server needs.
        code = subprocess.call([*shell.split(), "-c", noted], close_fds=False)
        words = os.fsdecode(notes.read()).split("\0")
    ended = [
        (os.path.basename(program), ending)
        for ending, folder, program in zip(words[::3], words[1::3], words[2::3], strict=False)
        if "/" in program and _is_own_program(os.path.join(folder, program))
    ]
    if not (outcomes := _outcomes(ended, code)):
        return code
    record = Record()
    for name, outcome in outcomes.items():
        record.add(os.environ["HARNESS_PROBE_MAKEFILE"], name, outcome)
    record.save()
    is_alone = not set(TOKEN.findall(line)) & BEFORE_A_COMMAND
    return 0 if is_alone and record.only_ignored_failed() else code


def _outcomes(ended: list[tuple[str, str]], code: int) -> dict[str, str]:
    """`ended` has each program's name with its exit code, and `code` is that of the whole line."""
    failed = {name for name, ending in ended if ending != "0"}
    if not code:
        # A failure that the line gets past may be one that it expects, or one that it hides.
        return {name: PASSED for name, _ in ended if name not in failed}
    # Where no program failed, the line has found fault with what they wrote.
    return {name: FAILED if name in failed or not failed else PASSED for name, _ in ended}


def _with_notes(line: str, noting: str) -> str:
    """The line with `noting` before each command that is a path, or the variable of a loop."""
    if UNCLEAR.search(line):
        return line
    variables = {f"${name}" for name in re.findall(r"\bfor\s+(\w+)\s+in\b", line)}
    places, starts = [], True
    for token in TOKEN.finditer(line):
        word = token[0]
        if word == "\\\n" or (starts and re.match(r"\w+=", word)):
            continue
        bare = re.sub(r'["{}]', "", word)
        if starts and ("/" in bare or bare in variables):
            places.append(token.start())
        starts = word in BEFORE_A_COMMAND and (starts or word in ";&|(\n")
    for place in reversed(places):
        line = f"{line[:place]}{noting} {line[place:]}"
    return line


def _always_runs(target: str) -> bool:
    """The recipe of a file is left out once that is up to date, and its tests would then seem gone."""
    if not os.path.isfile(target):
        return True
    text = "\n".join(map(scripts.start_of, scripts.MAKEFILES)).replace("\\\n", " ")
    return any(target in names.split() for names in re.findall(r"(?m)^\.PHONY\s*:(.*)", text))


def _is_own_program(path: str) -> bool:
    """A script may start a runner that gives more, and its own exit code tells too little."""
    if not os.path.realpath(path).startswith(os.environ["HARNESS_PROBE_ROOT"] + os.sep):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(4) in COMPILED
    except OSError:
        return False
