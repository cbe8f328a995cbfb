"""An audit of a history with many merges."""

import pytest

from harness.commands.audit import audit
from harness.git.objects import Objects
from harness.git.repo import Repo
from tests.benchmarks import branches
from tests.project import LOG, isolated_environment


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    base = tmp_path_factory.mktemp("team")
    return branches.merged(base / "project", isolated_environment(base), merges=30, features=30)


def test_an_audit_reads_each_version_of_the_log_once(team, monkeypatch):
    read, blob = [], Objects.blob
    monkeypatch.setattr(Objects, "blob", lambda self, oid: read.append(blob(self, oid)) or read[-1])
    with Repo.open(str(team.path)) as repo:
        assert audit(repo).findings == []
    logs = [data for data in read if b"Work on" in data]
    logs.remove(max(logs, key=len))  # which is also read to find the versions that it begins with
    assert 30 <= len(logs) == len(set(logs)) < 60


@pytest.mark.parametrize("line", ["Work on F0001", "Work on F0029", "Work on F0030"])
@pytest.mark.parametrize("edit", [True, False])
def test_a_merge_that_drops_or_edits_a_line_of_either_side_is_found(team, tmp_path, line, edit):
    project = team.copy(tmp_path / "project")
    whole = next(one for one in project.read(LOG).splitlines(keepends=True) if line in one)
    project.replace(LOG, whole, whole.replace("Work", "Walk") if edit else "")
    merge = project.commit_ungated("Merge", "--amend")
    with Repo.open(str(project.path)) as repo:
        found = [(finding.commit, finding.violation.code) for finding in audit(repo, "HEAD^!").findings]
    assert (merge, "log-rewritten") in found
