"""The replay tool, on a made-up history."""

import sys

import pytest

from tests.project import ROOT, SUITE


def replay(clone, *arguments, **options):
    return clone.run(sys.executable, "-m", "tests.replay", clone.path, *arguments, cwd=ROOT, **options).text


def everything_in(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


@pytest.mark.slow
def test_it_tells_each_refusal_goes_on_and_counts(repo):
    history = {
        "Set up": {"suite.sh": SUITE.replace("checks/", "tests/"), "tests/base.sh": "test -f README.md\n"},
        "Add one": {"app.py": "one = 1\n", "tests/one.sh": "grep -q 'one = [13]' app.py\n"},
        "Break it": {"app.py": "\n"},
        "Mend it, with a lazy test": {"app.py": "one = 3\n", "tests/lazy.sh": "test -f app.py\n"},
        "Skip a test": {"tests/one.sh": "exit 77\n"},
        "Add only a test": {"tests/more.sh": "grep -q 3 app.py\n"},
    }
    ids = {}
    for subject, files in history.items():
        for path, text in files.items():
            repo.write(path, text)
        repo.commit(subject)
        ids[subject] = f"{repo.head()[:10]} {subject}"
    before = everything_in(repo.path)

    said = replay(repo, "HEAD~5..HEAD", "--test", "sh suite.sh")

    broken, _, rest = said.partition(ids["Mend it, with a lazy test"])
    assert f"{ids['Break it']}\n  refused [tests-failed]" in broken
    assert broken.endswith("fail without the harness too, so its changes join the next commit\n")
    assert rest.startswith(f"\n  challenge: passes-without\n{ids['Skip a test']}\n  refused [regression]")
    assert rest.splitlines()[-4:] == [
        "  it landed with Test-Change",
        "commits: 5",
        "refused: 2 (regression 2, tests-failed 1)",
        "features: 2 (fails-without 1, passes-without 1)",
    ]
    assert everything_in(repo.path) == before


def test_a_range_needs_a_commit_to_start_from(repo):
    assert "must be a range" in replay(repo, "HEAD", code=1)
