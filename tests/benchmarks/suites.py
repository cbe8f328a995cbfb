"""What a commit costs beside suites that take 10 seconds in all."""

import itertools

from tests.benchmarks import projects
from tests.benchmarks.figures import ratio
from tests.benchmarks.measuring import medians, seconds


def measure(base, env):
    project, edits = projects.bare_project(base / "suites", env, 200), itertools.count()

    def commit(*paths):
        for path in paths:
            project.write(path, f"edit {next(edits)}\n")
        project.git("add", "-A")
        return seconds(project, "git", "commit", "-qm", "F0150: more work")

    commit("README.md", "api/app.txt", "web/app.txt")
    project.harness("init", "--test", "true")
    suites = [{"name": name, "dir": name, "run": "sleep 5"} for name in ("api", "web")]
    project.configure(test=None, suites=suites)
    times = medians(
        1,
        suite=lambda: seconds(project, "sh", "-c", " && ".join(suite["run"] for suite in suites)),
        both=lambda: commit("api/app.txt", "web/app.txt"),
        one=lambda: commit("web/app.txt"),
        docs=lambda: commit("README.md"),
        plan=lambda: seconds(project, "harness", "plan", "add", f"Do thing {next(edits)}"),
    )
    ratio("commit of a README / the suites", times, "docs", "suite", 0.1)
    ratio("plan add / the suites", times, "plan", "suite", 0.1)
    ratio("a change in one of two suites / in both", times, "one", "both", 0.6)
