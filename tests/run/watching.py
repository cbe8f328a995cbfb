"""A run in the background, whose agent waits at a point of the test's choosing."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.project import wait_for
from tests.run.scripted import agent

PAUSE = 'touch "$HOME/began-$HARNESS_FEATURE"; until [ -e "$HOME/go" ]; do sleep 0.05; done\n'
KEEP_PROMPT = 'cp "$HOME/prompt" "$HOME/prompt-$HARNESS_FEATURE"\n'
AS_OWNER = ("--reason", "The owner wants it", "--as-owner")


class Watched:
    def __init__(self, project, process):
        self.home = Path(project.env["HOME"])
        self.process = process

    def reached(self, *features):
        wait_for(lambda: all((self.home / f"began-{id}").exists() for id in features), 120)

    def result(self):
        code = self.process.wait(600)
        result = json.loads((self.home / "result").read_text())
        assert code == (0 if result.get("complete") else 1) and "error" not in result, result
        return result

    def finish(self):
        (self.home / "go").touch()
        return self.result()

    def said(self):
        return (self.home / "said").read_text()


@contextmanager
def running(project, script, *options, at=("F001",)):
    home = Path(project.env["HOME"])
    command = ["harness", *agent(project, script), *map(str, options), "--json"]
    with open(home / "result", "w") as result, open(home / "said", "w") as said:
        process = subprocess.Popen(command, cwd=project.path, env=project.env, stdout=result, stderr=said)
    watched = Watched(project, process)
    try:
        watched.reached(*at)
        yield watched
    finally:
        process.kill()
        process.wait()
        print(watched.said())
