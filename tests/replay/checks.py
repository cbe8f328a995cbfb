"""Run `harness check`, with no options, on the commits by coding agents that change both code and tests.

It runs the project's own code, and checks out each commit in turn, so give it a clone that you can spare.
"""

import argparse
import json
import re
import subprocess
import time
from pathlib import Path

from harness import HarnessError, Project
from harness.commands import check_text

AGENT = re.compile(r"(?im)^(co-authored-by: *)?(claude|codex|copilot|cursor)\b.*<|generated with .*claude")
SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?)$")
TEST = re.compile(r"(^|/)tests?/|\.(test|spec)\.")


def git(clone, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=clone, text=True)


def chosen(clone):
    """The commits in question, newest first."""
    log = git(clone, "log", "--no-merges", "--min-parents=1", "-z", "--format=%h%n%an <>%n%b", "origin/HEAD")
    for described in filter(AGENT.search, log.split("\0")):
        commit = described.split()[0]
        paths = git(clone, "diff", "--name-only", f"{commit}^", commit).splitlines()
        if {bool(TEST.search(path)) for path in paths if SOURCE.search(path)} == {True, False}:
            yield commit


def checked(clone, commit, setup):
    git(clone, "checkout", "-qf", "--detach", commit)
    subprocess.run(setup, shell=True, cwd=clone, check=True, stdout=subprocess.DEVNULL)
    began = time.monotonic()
    try:
        result = Project(clone).check("HEAD^")
        found = result.as_json() | {"text": check_text.text(result)}
    except HarnessError as error:
        found = error.as_json()
    return found | {"seconds": round(time.monotonic() - began)}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.replay.checks", description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("results", type=Path, help="a folder for the JSON; a commit that is there is skipped")
    parser.add_argument("--setup", default="true", help="a command that installs a commit's dependencies")
    parser.add_argument("--skip", type=int, default=0, help="how many of the newest to leave out")
    parser.add_argument("--most", type=int, default=10)
    options = parser.parse_args()
    options.results.mkdir(exist_ok=True)
    for commit in list(chosen(options.clone))[options.skip :][: options.most]:
        kept = options.results / f"{options.clone.name}-{commit}.json"
        if not kept.exists():
            kept.write_text(json.dumps(checked(options.clone, commit, options.setup), indent=2))
        result = json.loads(kept.read_text())
        verdict = "no verdict" if "error" in result else "ok" if result["ok"] else "not ok"
        print(f"{commit}: {verdict}, {len(result.get('gaps', []))} gaps, {result['seconds']} s", flush=True)


if __name__ == "__main__":
    main()
