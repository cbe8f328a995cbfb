"""`python -m tests.benchmarks.real_project FOLDER SOURCE`: try the checkout on a project that is green.

It commits two comments to SOURCE, a file that the tests need, and then offers a commit that breaks it.
Use a clone that you can spare.
"""

import hashlib
import json
import os
import sys

from tests.benchmarks.measuring import seconds
from tests.project import LOG, Project

CHORE = "Try the checkout\n\nFeature: none"


def contents(project):
    """Of all but Git's files and the harness's, with the dependencies."""
    found = {}
    for folder, inner, names in os.walk(project.path):
        inner[:] = set(inner) - {".git", ".harness"}
        for path in (os.path.join(folder, name) for name in {*inner, *names} - {LOG}):
            if os.path.islink(path):
                found[path] = os.readlink(path)
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[path] = hashlib.sha1(file.read()).digest()
    return found


def try_it(project, source):
    before, text = contents(project), project.read(source)
    times = []
    for _ in range(2):
        project.append(source, "# More.\n" if source.endswith(".py") else "/* More. */\n")
        times.append(round(seconds(project, "git", "commit", "-qam", CHORE), 1))
    head, committed = project.status()["head"], project.read(source)
    project.append(source, "this is ((( no code\n")
    project.git("add", source)
    if not head["in_place"]:
        project.write(source, committed)
    refused = "[tests-failed]" in project.run("git", "commit", "-m", CHORE, code=None).text
    project.write(source, text)
    changed = sorted({path for path, _ in before.items() ^ contents(project).items()})
    project.git("checkout", "HEAD", "--", source)
    size = project.json("doctor", code=None)["checks"][-1]["message"].rpartition(" (")[2][:-1]
    told = {"green": head["green"], "in_place": head["in_place"], "refused": refused, "changed": changed[:3]}
    return told | {"seconds": times, "checkout": size}


if __name__ == "__main__":
    print(json.dumps(try_it(Project(sys.argv[1]), sys.argv[2])))
