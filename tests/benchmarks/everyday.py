"""What everyday commands cost, in a small project and in a large one."""

import functools
import itertools
import shutil
import sys

from tests.benchmarks import challenge, checkouts, projects, pull_requests, review, suites
from tests.benchmarks.figures import ratio, show
from tests.benchmarks.measuring import medians, peak_megabytes, seconds
from tests.project import LIST, isolated_environment

_edits = itertools.count()


def edit(project):
    project.write("app.txt", f"edit {next(_edits)}\n")


def commit(project):
    edit(project)
    return seconds(project, "git", "commit", "-qam", "F0150: more work")


def flip(project):
    text = project.read(LIST)
    project.write(LIST, text.replace('"passes": false', '"passes": true', 1))
    return seconds(project, "git", "commit", "-qam", "Done", "-m", "Proof: manual: looked at it")


class Everyday:
    def __init__(self, base):
        self.base = base
        self.env = isolated_environment(base)

    def make(self, name, **size):
        return projects.harnessed(self.base / name, self.env, **size)

    @functools.cached_property
    def small(self):
        return self.make("small")

    @functools.cached_property
    def large(self):
        return self.make("large", features=2000, commits=5000, tests=5000)

    def commit(self):
        runners = [
            name for name in ("pre-commit", "prek", "lefthook") if shutil.which(name, path=self.env["PATH"])
        ]
        rivals = {name: projects.under_runner(self.base / name, self.env, name) for name in runners}
        cases = {
            name: functools.partial(commit, project)
            for name, project in {**rivals, "small": self.small}.items()
        }
        times = medians(21, **cases, flip=lambda: flip(self.small))
        for name in runners:
            ratio(
                f"commit / {name} doing nothing",
                times,
                "small",
                name,
                0.25 if name == "pre-commit" else None,
            )
        ratio("commit with a flip / pre-commit doing nothing", times, "flip", "pre-commit", 0.25)

    def scale(self):
        small, large = self.small, self.large
        times = medians(
            21,
            small=lambda: commit(small),
            large=lambda: commit(large),
            small_flip=lambda: flip(small),
            large_flip=lambda: flip(large),
        )
        ratio("large commit / small commit", times, "large", "small", 2)
        ratio("the same, each with a flip", times, "large_flip", "small_flip", 2)

    def status(self):
        small, large = self.small, self.large
        times = medians(
            31,
            click=lambda: seconds(small, sys.executable, "-c", "import click"),
            small=lambda: seconds(small, "harness", "status"),
            large=lambda: seconds(large, "harness", "status"),
        )
        ratio("status / importing click", times, "small", "click", 2)
        ratio("large status / small status", times, "large", "small", 1.5)

    def memory(self):
        large = self.large
        show("large status", peak_megabytes(large, "harness", "status"), 60, "MB")
        for label, test in (
            ("large commit", ""),
            ("large commit, 1 GB of output", "head -c 1000000000 /dev/zero; "),
        ):
            if test:
                large.configure(test=test + projects.REPORTING)
            edit(large)
            show(label, peak_megabytes(large, "git", "commit", "-qam", "F0150: more work"), 60, "MB")
        large.configure(test=projects.REPORTING)

    def rebase(self):
        project = self.make("rebase")
        project.git("switch", "-c", "side")
        for _ in range(50):
            commit(project)
        side = project.head()
        project.git("switch", "main")
        project.write("other.txt", "x\n")
        project.commit("F0001: elsewhere")

        def rebase(*options):
            project.git("switch", "-C", "side", side)
            return seconds(project, "git", *options, "rebase", "main")

        times = medians(9, hooks=rebase, none=lambda: rebase("-c", "core.hooksPath=/dev/null"))
        ratio("rebase of 50 commits / the same without hooks", times, "hooks", "none", 3)

    def audit(self):
        short, long = self.make("short", commits=1000), self.make("long", commits=10000)
        times = medians(
            3,
            short=lambda: seconds(short, "harness", "audit"),
            long=lambda: seconds(long, "harness", "audit"),
        )
        ratio("audit of 10,000 commits / of 1,000", times, "long", "short", 12)
        show("audit of 10,000 commits", peak_megabytes(long, "harness", "audit"), 100, "MB")

    def review(self):
        review.measure(self.large)

    def challenge(self):
        challenge.measure(self.base, self.env)

    def checkout(self):
        checkouts.measure(self.base, self.env)

    def suites(self):
        suites.measure(self.base, self.env)

    def pull_requests(self):
        pull_requests.measure(self.base, self.env)

    def jobs(self):
        work = 'sleep 5; echo done >"$HARNESS_FEATURE.txt"'
        agent = f'{work}; harness done "$HARNESS_FEATURE" --proof "manual: looked at it"'
        times = {
            jobs: seconds(
                self.make(f"jobs-{jobs}", features=8), "harness", "run", "--command", agent, "--jobs", jobs
            )
            for jobs in ("1", "4")
        }
        ratio("run of 8 features, --jobs 1 / --jobs 4", times, "1", "4", 2.5, at_least=True)
