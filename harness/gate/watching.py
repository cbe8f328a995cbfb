"""Run the tests in the work tree, and see whether it stayed the same from start to end.

An agent may go on working while a slow suite runs, and the tests may write files too. One run cannot
tell the two apart, so a file that was written is put to a second: the tests would write it again.
A file that they make only when it is missing shows in a scratch checkout.
"""

from __future__ import annotations

import os
import time

from harness.errors import HarnessError
from harness.git import by_products, worktree
from harness.git.by_products import ByProducts
from harness.model import paths
from harness.model.settings import Config
from harness.model.suite_run import SuiteRun
from harness.store.snapshot import Snapshot
from harness.suites import running
from harness.suites.request import SuiteRequest
from harness.values import Value


class WatchedRun(Value):
    run: SuiteRun
    changed: list[str]  # files in which the tests may have seen something other than the tree


class _Writes(Value):
    altered: list[str]  # tracked files that now differ from the tree
    touched: list[str]  # tracked files that were written, and have the tree's bytes
    made: list[str]  # untracked files that were written
    idle_outputs: list[str]  # files that the tests wrote before, and this time did not


def run_tests(request: SuiteRequest, tree: Snapshot, dirty: list[str]) -> WatchedRun:
    """`dirty` has the files that differed from `tree` when the work tree was last surveyed."""
    repo, began = tree.repo, tree.repo.surveyed_at or time.time_ns()
    run = running.run(request, repo.listener)
    first = _writes_since(began, tree, request.config, dirty)
    if not any(vars(first).values()):
        return WatchedRun(run, [])
    known = by_products.load(repo)
    unexplained = _unexplained(first, known)
    if _passed(run):
        if (unexplained.made or unexplained.touched) and not first.altered:
            run, unexplained = _second_run(request, tree, dirty, run, unexplained, known)
        unexplained = _scratch_run(request, tree, first, unexplained, known)
    known.appeared = {
        path: by_products.changed_at(repo, path) or 0
        for path in [*known.doubtful(repo, [*known.appeared]), *unexplained.made]
    }
    by_products.save(repo, known)
    return WatchedRun(run, [path for names in vars(unexplained).values() for path in names])


def _unexplained(writes: _Writes, known: ByProducts) -> _Writes:
    made = [path for path in writes.made if path not in known.outputs]
    return _Writes(writes.altered, [path for path in writes.touched if path not in known.rewritten], made, [])


def _second_run(
    request: SuiteRequest, tree: Snapshot, dirty: list[str], run: SuiteRun, first: _Writes, known: ByProducts
) -> tuple[SuiteRun, _Writes]:
    """What the tests write again is theirs."""
    began = time.time_ns()
    again = running.run(request, tree.repo.listener)
    second = _writes_since(began, tree, request.config, dirty)
    known.outputs.update(set(first.made) & set(second.made))
    known.rewritten.update(set(first.touched) & set(second.touched))
    left = _unexplained(second.replace(made=list(dict.fromkeys(first.made + second.made))), known)
    # The first run began without the outputs. Only the second is known to have had no edit come and go.
    return again if first.touched else run, left


def _scratch_run(
    request: SuiteRequest, tree: Snapshot, first: _Writes, left: _Writes, known: ByProducts
) -> _Writes:
    """What the tests write where it is missing is theirs too."""
    idle = [path for path in first.idle_outputs if not known.is_made_once(tree.repo, path)]
    unsure = [path for path in left.made if path in first.made] + idle
    # The experiment is slow, and helps only if nothing else keeps the run from being green.
    helps = unsure and not (left.altered or left.touched) and set(left.made) <= set(unsure)
    theirs = _made_when_missing(request, tree, unsure) if helps else []
    known.outputs.difference_update(idle)
    known.note_made_once(tree.repo, theirs)
    made, idle = ([path for path in names if path not in theirs] for names in (left.made, idle))
    return left.replace(made=made, idle_outputs=idle)


def _made_when_missing(request: SuiteRequest, tree: Snapshot, names: list[str]) -> list[str]:
    """Those of the files that the tests write in a checkout without them, provided that they pass there."""
    from harness.suites import scratch  # It loads `shutil` and `tempfile`.

    repo = tree.repo
    if (head := repo.head()) is None:
        return []
    try:
        with scratch.checkout(repo, head) as place:
            place.show(tree.tree or "")
            there = place.request(request.config, request.commands, place.environment([]))
            if _passed(running.run(there, repo.listener)):
                return [path for path in names if os.path.lexists(os.path.join(place.folder, path))]
    except (HarnessError, OSError):
        pass
    return []


def _passed(run: SuiteRun) -> bool:
    return all(result.succeeded for result in run.results.values())


def _writes_since(began: int, tree: Snapshot, config: Config, dirty: list[str]) -> _Writes:
    repo, survey = tree.repo, worktree.Survey(tree.repo)
    before = set(dirty)

    def written(names: list[str]) -> list[str]:
        return config.dirty(
            [p for p in names if p not in before and (by_products.changed_at(repo, p) or 0) > began]
        )

    # The gate itself edits the harness's folder in the tree, and no test depends on it.
    changes, tracked = survey.changes(), survey.tracked(but=paths.FOLDER)
    deleted = [path for path in config.dirty(changes.deleted) if not path.startswith(f"{paths.FOLDER}/")]
    gone = [path for path in deleted if path not in before and tree.blob_id(path)]
    suspects = written(tracked) + gone
    altered = [path for path in config.dirty(changes.unstaged + changes.hidden) if path not in before]
    suspects = [path for path in suspects if path not in altered and not worktree.is_repository(repo, path)]
    same = _same_as(tree, suspects)
    outputs = written(changes.test_outputs)
    return _Writes(
        altered + [path for path in suspects if path not in same],
        [path for path in same if path != paths.LIST],
        written(changes.untracked) + outputs,
        [path for path in config.dirty(changes.test_outputs) if path not in outputs],
    )


def _same_as(tree: Snapshot, names: list[str]) -> list[str]:
    repo = tree.repo
    links = [path for path in names if os.path.islink(repo.path(path))]
    plain = [path for path in names if path not in links and os.path.isfile(repo.path(path))]
    hashed = zip(plain, worktree.hash_files(repo, plain), strict=True)
    same = [path for path in links if os.fsencode(os.readlink(repo.path(path))) == tree.read(path)]
    return same + [path for path, oid in hashed if oid == tree.blob_id(path)]
