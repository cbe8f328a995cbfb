"""A team's history: each feature is built on a short branch, which is merged after main has moved on."""

from typing import NamedTuple

from harness.git.repo import Repo
from harness.model import entries, record
from harness.store.snapshot import Snapshot
from tests.benchmarks import projects
from tests.project import LIST, LOG

_BODY = "The handler now checks its input before it saves, and the page shows what went wrong."


class _Tip(NamedTuple):
    number: int
    snapshot: Snapshot
    log: bytes
    list: bytes


def merged(path, env, merges, features):
    project = projects.harnessed(path, env, features)
    with Repo.open(str(project.path)) as repo:
        projects.import_history(project, _history(Snapshot.head(repo), merges), repack=True)
    return project


def _flipped(raw, id):
    start = raw.index(b'"passes": false', raw.index(b'"%s"' % id.encode()))
    return raw[:start] + raw[start:].replace(b"false", b"true", 1)


def _history(start, merges):
    made = []

    def commit(parents, kind, id, files, brought=b"", **fields):
        first, subject = parents[0], f"Work on {id}, {kind} {len(made)}"
        fields |= {"result": "green", "tests": "5 passed, 0 failed, 0 skipped"}
        log = first.log + brought + entries.new(kind, id, f"{subject}\n\n{_BODY}", fields).render()
        snapshot = first.snapshot.with_files(files)
        message = f"{subject}\n\nFeature: {id or 'none'}\nHarness-Green: {snapshot.seal}\n"
        made.append(({**files, LOG: log}, message, [parent.number for parent in parents]))
        number = 3 * done + len(made)
        return _Tip(number, snapshot, log, files.get(LIST, first.list))

    main = fork = _Tip(0, start, start.log, start.read(LIST))
    for done in range(merges):
        id = f"F{done + 1:04d}"
        tests = [f"{record.TEST}tests/test_{id}.py::test_case_{number}" for number in range(5)]
        work = {f"src/module_{done % 50}.txt": id.encode()}
        proof = {record.path_of(id): record.render(id, frozenset([*tests, record.PROOF + "tests"]))}
        side = commit([fork], "commit", id, work)
        flip = {**proof, LIST: _flipped(side.list, id)}
        side = commit([side], "commit", id, flip, passes=[id], evidence=[id])
        files = {**work, **proof, LIST: _flipped(main.list, id)}
        fork, main = main, commit([main, side], "merge", None, files, side.log[len(fork.log) :])
        yield from made
        made.clear()
