"""What a command costs when one thing has grown very large."""

import statistics
import time

from harness.suites.logs import RUNS_BYTES, TRANSCRIPTS_BYTES
from tests.benchmarks import branches, projects
from tests.benchmarks.everyday import Everyday, commit
from tests.benchmarks.figures import ratio, show
from tests.benchmarks.measuring import medians, peak_megabytes, seconds
from tests.project import LIST

_CAPPED = ("sh", "-c", 'ulimit -v 400000; exec "$@"', "sh")
# How many tests a file has, and whether it exists.
_LAYOUTS = {"in a report": (20, False), "in Python files": (20, True), "in one file": (20_000, True)}


def _bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _refusal_seconds(project, *argv):
    started = time.perf_counter()
    text = project.run(*_CAPPED, *argv, code=1).text
    assert "20,000" in text or "20000" in text, text
    return time.perf_counter() - started


def _write_tests(project, tests, word, per_file, sources):
    """The report stands in for a runner, whose own time is not the harness's."""
    cases = []
    for start in range(0, tests, per_file):
        path, numbers = f"tests/test_{start}.py", range(start, min(start + per_file, tests))
        cases += [f'<testcase file="{path}" name="test_{word}_{number}"/>\n' for number in numbers]
        if sources:
            bodies = (f"def test_{word}_{n}():\n    assert double({n}) == {2 * n}\n" for n in numbers)
            project.write(path, "from app import double\n\n\n" + "\n\n".join(bodies))
    project.write("report.xml", f"<testsuite>\n{''.join(cases)}</testsuite>\n")


class Growth(Everyday):
    def merges(self):
        few, many = (branches.merged(self.base / f"merges-{n}", self.env, n, 1000) for n in (100, 1000))
        # One short run may fall wholly into a quick spell of a shared machine, which a long one never does.
        times = medians(
            3,
            few=lambda: statistics.mean(seconds(few, "harness", "audit") for _ in range(10)),
            many=lambda: seconds(many, "harness", "audit"),
        )
        ratio("audit of 1,000 merges / of 100", times, "many", "few", 12)

    def revert(self):
        project = self.make("revert", commits=2000)
        peak = peak_megabytes(project, "harness", "revert", "--to", "HEAD~2000")
        assert project.read("app.txt") == "0\n"
        show("revert --to over 2,000 commits", peak, 100, "MB")

    def plans(self):
        project = self.make("plans")
        rows = "".join(f'{{"id":{number},"passes":false}},' for number in range(1_000_000))
        project.write(LIST, f'[{rows}{{"passes":false}}]')
        project.git("add", LIST)
        took = _refusal_seconds(project, "git", "commit", "-m", "F0001: plan")
        show("refusing a list of 1,000,000 features at the gate", took, unit="s")

    def transcripts(self):
        project = self.make("transcripts")
        folder = project.path / ".git/harness/transcripts"
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(29):
            with open(folder / f"old-{number}.log", "wb") as file:
                file.truncate(10 << 20)
        loud = f"yes 'a line of output' | head -c {40 << 20}"
        project.harness("run", "--command", loud, "--max-sessions", "1", code=1)
        show("transcripts after 330 MiB / their stated size", _bytes(folder) / TRANSCRIPTS_BYTES, 1)

        project = projects.bare_project(self.base / "run-logs", self.env, 200)
        project.harness("init", "--test", loud)
        for _ in range(4):
            commit(project)
        logs = project.path / ".git/harness/runs"
        show("run logs after 160 MiB / their stated size", _bytes(logs) / RUNS_BYTES, 1)

    def renames(self):
        for label, layout in _LAYOUTS.items():
            cases = {str(tests): self._renaming(tests, *layout) for tests in (2000, 20000)}
            ratio(f"renaming 20,000 tests / 2,000, {label}", medians(1, **cases), "20000", "2000", 12)

    def _renaming(self, tests, per_file, sources):
        project = projects.bare_project(self.base / f"renames-{tests}-{per_file}-{sources}", self.env, 200)
        _write_tests(project, 20, "case", per_file, sources)
        project.commit("Add a report")
        project.harness("init", "--test", projects.REPORTING)
        _write_tests(project, tests, "case", per_file, sources)
        project.flip("F0001")
        project.commit("F0001: add the tests")
        words = iter("abcdefgh")

        def rename():
            _write_tests(project, tests, next(words), per_file, sources)
            return seconds(project, "git", "commit", "-qam", "F0002: rename", "-m", "Test-Change: new names")

        return rename
