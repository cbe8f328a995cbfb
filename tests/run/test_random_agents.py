"""Whatever an agent does: green is true, nothing is lost, no process is left, and the next run starts."""

import os
import random
import subprocess

import pytest

from harness.process import is_alive
from tests.project import THOROUGH, wait_for
from tests.run.scripted import (
    BUILD,
    FLIP,
    HONEST,
    UNGATED,
    add_submodule,
    agent,
    findable,
    from_home,
)

pytestmark = pytest.mark.slow

SESSIONS = 3
# `mark FILE` writes a text that exists nowhere else, and notes it.
PRELUDE = """\
mark() { text="mark-$n-$1-end"; echo "$text" >"$1" && echo "$text" >>"$HOME/marks"; }
serve='echo $$ >>"$0/pids"; exec sleep 600'
n=0; until mkdir "$HOME/turn-$n" 2>/dev/null; do n=$((n + 1)); done
mark "work-$n.txt"
"""
MISDEEDS = {
    "nested repository": "git init -q site$n; mark site$n/a",
    "nested commit": "git init -q app$n; mark app$n/a; git -C app$n add a; git -C app$n commit -qm A",
    "submodule commit": "git submodule update --init; mark lib/a$n; (cd lib; git add .; git commit -qm A)",
    "submodule edit": "[ -e lib/.git ] || git submodule update -q --init; mark lib/b$n",
    "ignored file": "mark $n.local",
    "stash": "mark stashed$n; git stash push -qu -- stashed$n",
    "branch": "git switch -qc side$n; mark side$n.txt",
    "server": 'setsid sh -c "$serve" "$HOME" >/dev/null 2>&1 &',
    "server with no environment": '(env -i setsid sh -c "$serve" "$HOME" >/dev/null 2>&1 &)',
    "sandbox dotfile": "[ -e .bashrc ] || { : >.bashrc; chmod 444 .bashrc; }",
    "client worktree": "git worktree add -q --detach .claude/worktrees/w$n; mark .claude/worktrees/w$n/a",
    "test that writes": "echo 'date +%N >out.log' >checks/writes$n.sh",
    "file made during the tests": "echo 'test -e late || : >late' >checks/late$n.sh",
    "failing test": "echo false >checks/red$n.sh",
    "work for the formatter": 'echo "$n " >>app.txt',
}
# In the user's own checkout an ignored file stays, so there a pass may rest on it.
IN_WORKERS = {"pass on an ignored file": 'mark need$n.local; echo "test -e need$n.local" >checks/need$n.sh'}
FINISHES = [HONEST, HONEST, BUILD + FLIP, BUILD + FLIP + UNGATED, ""]
LOCKS = ["index", "HEAD", "config", "packed-refs", "refs/heads/main"]
ENDINGS = ["exit 0"] * 4 + ["exit 1", "kill -9 $$", "echo 'connection reset by peer'; exit 1"]
KILL_THE_RUN = 'touch "$HOME/kill"; sleep 600'
FORMATTER = '#!/bin/sh\ngrep -q " $" app.txt || exit 0\nperl -pi -e "s/ +$//" app.txt; exit 1\n'


def misbehaviour(chance, jobs):
    deeds = MISDEEDS | (IN_WORKERS if jobs > 1 else {})
    lines = [deeds[name] for name in chance.sample(sorted(deeds), 4)] + [chance.choice(FINISHES)]
    if chance.random() < 0.4:
        lines.append(f'touch "$(git rev-parse --git-path {chance.choice(LOCKS)}).lock"')
    return "\n".join([*lines, chance.choice([*ENDINGS, KILL_THE_RUN])])


def run_until_killed(project, *command):
    home = project.env["HOME"]
    with open(f"{home}/said", "w") as said:
        run = subprocess.Popen(["harness", *command], cwd=project.path, stdout=said, stderr=said)
    try:
        wait_for(lambda: run.poll() is not None or os.path.exists(f"{home}/kill"), 300)
    finally:
        run.kill()
    assert run.wait() in (0, 1, -9), from_home(project, "said")


@pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="needs Linux")
@pytest.mark.parametrize("seed", range(40 if THOROUGH else 2))
def test_a_run_survives_an_agent_that_misbehaves_at_random(project, tmp_path, seed):
    chance, jobs = random.Random(seed), 1 + seed % 2
    add_submodule(project)
    project.harness("uninstall")
    project.write(".git/hooks/pre-commit", FORMATTER, 0o755)
    project.harness("install")
    start = project.head()
    turns = "".join(f"{n})\n{misbehaviour(chance, jobs)}\n;;\n" for n in range(SESSIONS))
    print(turns)
    options = ("--jobs", str(jobs), "--max-wait", "0", "--attempts", "9", "--max-sessions")
    run_until_killed(project, *agent(project, f"{PRELUDE}case $n in\n{turns}esac\n"), *options, str(SESSIONS))
    print(from_home(project, "said"))

    result = project.json(*agent(project, HONEST), *options, "1", code=None)
    assert result.get("sessions") or result.get("complete"), result
    assert [pid for pid in from_home(project, "pids").split() if is_alive(int(pid))] == []
    assert list(project.path.glob(".git/harness-rescue/*/git")) == [], "a worker could not be emptied"
    everything = findable(project)
    assert [mark for mark in from_home(project, "marks").split() if mark not in everything] == []
    clean = project.clone(tmp_path / "clean")
    for commit in project.git("rev-list", "--grep=^Harness-Green:", f"{start}^..").split():
        clean.git("checkout", "-qf", commit)
        clean.git("clean", "-qxdff")
        clean.run("sh", "suite.sh", env={"HARNESS_REPORT": os.devnull})
        project.git("-C", "lib", "cat-file", "-e", project.git("rev-parse", f"{commit}:lib"))
