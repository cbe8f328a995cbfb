"""A host that has no hooks and no merge drivers, as GitHub has none."""

import collections
import re

from harness.model import entries, record
from tests.project import LOG

METHODS = ("merge", "squash", "rebase")


def entry_files(project):
    return sorted(path.name for path in (project.path / ".harness/log").glob("*.txt"))


def logged(project):
    """Every entry as `harness log` gives it, oldest first."""
    return project.json("log", "--all")["entries"][::-1]


def repeated_entries(project):
    headings = re.findall(r"(?m)^\[v1:(\w+)\] \d", project.read(LOG))
    return [id for id, number in collections.Counter(headings).items() if number > 1]


def chore(project, name, *options):
    """A commit that puts one more test on record."""
    project.write(f"checks/{name}.sh", f"test -f app.txt # {name}\n")
    return project.commit(f"Check {name}\n\nFeature: none", *options)


def forge(project, feature, *lines):
    """Write an entry and evidence for a flip that the gate never saw."""
    fields = {"result": "green", "passes": [feature], "evidence": [feature]}
    project.append(LOG, entries.new("commit", feature, "Finish", fields).render().decode())
    project.write(record.path_of(feature), record.render(feature, frozenset(lines)))


class Host:
    def __init__(self, project, path):
        self.repo = project.clone(path)
        self.repo.git("remote", "remove", "origin")
        self.repo.git("config", "receive.denyCurrentBranch", "updateInstead")
        self.repo.git("config", "user.name", "Host")
        self.repo.write(".git/info/attributes", "* merge=text\n")
        project.git("remote", "add", "origin", str(path))
        project.git("fetch", "-q")

    def _conflicts(self, *argv):
        result = self.repo.run("git", *argv, code=None)
        found = self.repo.git("diff", "--name-only", "--diff-filter=U").split() if result.returncode else []
        assert found or not result.returncode, result.text
        if found:
            self.repo.git(*(("rebase", "--abort") if argv[0] == "rebase" else ("reset", "-q", "--hard")))
        return found

    def merge(self, branch, method="merge"):
        """Press the button. Gives the files that conflict, and then changes nothing."""
        if method == "merge":
            return self._conflicts("merge", "--no-ff", "-m", f"Merge pull request from {branch}", branch)
        if method == "squash":
            story = self.repo.git("log", "--reverse", "--format=* %B", f"main..{branch}")
            if not (found := self._conflicts("merge", "--squash", branch)):
                self.repo.git("commit", "-q", "--allow-empty", "-m", f"{branch} (#1)\n\n{story}")
            return found
        self.repo.git("switch", "-q", "--detach", branch)
        found = self._conflicts("rebase", "--force-rebase", "main")
        self.repo.git("switch", "-q", *(["main"] if found else ["-C", "main"]))
        return found

    def update_branch(self, branch):
        self.repo.git("switch", "-q", branch)
        found = self._conflicts("merge", "--no-ff", "-m", f"Merge branch 'main' into {branch}", "main")
        self.repo.git("switch", "-q", "main")
        return found

    def bot(self, branch, path, text, start="main"):
        self.repo.git("switch", "-q", "-C", branch, start)
        self.repo.write(path, text)
        self.repo.commit(f"Bump {path}", "--author", "bot <bot@example.invalid>")
        self.repo.git("switch", "-q", "main")
