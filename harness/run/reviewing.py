"""`run --review`: give each flip to a fresh reviewer, and act on its verdict."""

from __future__ import annotations

import os
from collections.abc import Iterator

from harness import files, resources
from harness.clients import verdicts
from harness.clients.verdicts import Verdict
from harness.commands.feature_text import feature_lines
from harness.commands.plan import states
from harness.commands.project_state import ProjectState
from harness.git import graph, trees
from harness.git.objects import SUBMODULE, Item
from harness.git.repo import Repo
from harness.history import work
from harness.model import entries, events, log_text, paths, record
from harness.model.entries import FAIL, MISSING, PASS
from harness.model.text import clip, count, one_line, some, visible
from harness.run import belongings, notes, session
from harness.run.options import ALL
from harness.run.state import Run, Stop
from harness.run.worker import Journal, Worker
from harness.store import working_log
from harness.store.snapshot import Snapshot

_SUBJECTS = {PASS: "The reviewer passed", FAIL: "The reviewer failed", MISSING: "There is no verdict on"}
_OWED = "reviews-owed"
# In bytes. With the template, these add up to less than `PROMPT_BYTES`.
PROMPT_BYTES = 100_000
_FEATURE, _PROOF, _DIFF = 16_000, 6_000, 72_000
_MOST_FILES, _MOST_NAMES = 80, 6_000
_LONGEST_LINE, _LARGEST_FILE = 2_000, 2 << 20


def _owed(repo: Repo) -> dict[str, str]:
    """The features that await a review here, each with the commit at which its session began."""
    return files.load(repo.state(_OWED)) or {}


def _owe(repo: Repo, ids: list[str], start: str) -> None:
    files.save(repo.state(_OWED), dict.fromkeys(ids, start) | _owed(repo))


def ask_again(run: Run, repo: Repo) -> None:
    """Owe a review for each feature on which an earlier run got no verdict."""
    # With a remote, another machine may be about to review the same ones.
    if run.options.review and not run.options.remote:
        _owe(repo, _unreviewed(ProjectState(repo)), repo.head() or "")


def take_stock(repo: Repo, journal: Journal) -> None:
    """Void the verdicts that a session has forged, and owe the reviews of its flips."""
    view, start = ProjectState(repo), Snapshot.of(repo, belongings.after_pull(repo, journal.start))
    # The user may have left that line of history since a run was killed.
    if not (journal.held and graph.is_ancestor(repo.objects, start.oid, view.head.oid)):
        return
    logged = entries.parse(log_text.surplus(view.head.log, start.log)) + view.uncommitted_notes
    earlier = {entry.id for entry in journal.waiting}
    # The run writes no verdict while a session works. A `missing` one only asks for the owner, and may stand.
    given = [one for one in logged if one.kind == "verdict" and one.id not in earlier]
    if forged := [one.id for one in given if one.fields.get("verdict") != MISSING]:
        notes.record(repo, "Void verdicts that no reviewer gave", {"voids": forged})
    # A session may pass other features than its own, and may reopen one and pass it again.
    before = set((start.last_valid_plan() or view.plan).passing())
    before -= {id for entry in logged for id in entry.names("reopens")}
    flips = [id for id in view.plan.passing() if id not in before]
    if journal.review:
        _owe(repo, [id for id in flips if journal.review == ALL or id not in view.proven], start.oid)


def catch_up(run: Run, worker: Worker) -> Iterator[tuple[str, str]]:
    """Hold the reviews that are owed. Gives each feature that was reopened, with what to log of that."""
    repo, owed = worker.repo, _owed(worker.repo)
    for id, start in list(owed.items()):
        if ProjectState(repo).plan.is_passing(id):
            verdict = _verdict(run, worker, id, start)
            if _record(run, repo, id, verdict):
                yield id, f"the reviewer failed it: {one_line(verdict.reasons[0], 200)}"
        del owed[id]
        files.save(repo.state(_OWED), owed)


def feedback(view: ProjectState, id: str) -> list[str]:
    """For the next prompt. The briefing has room for only the start of the reasons."""
    failed = [entry for entry in view.memory.failures.get(id, []) if entry.kind == "verdict"]
    if not failed:
        return []
    heading = "A reviewer sent this feature back. The work is still there. Mend what its reasons find wrong:"
    return [heading, *(f"  - {reason}" for reason in failed[-1].body.split("\n"))]


def shortfall(run: Run, view: ProjectState) -> str:
    """Why the run may not call the plan complete, though every feature may pass."""
    ids = [id for id in _unreviewed(view) if run.options.review or id in run.tally.unreviewed]
    return f"{count(len(ids), 'feature')} got no verdict ({some(ids)}): see `harness review`" if ids else ""


def _unreviewed(view: ProjectState) -> list[str]:
    return [
        id
        for id, entry in view.memory.verdicts.items()
        if entry.fields.get("verdict") == MISSING
        and view.plan.is_passing(id)
        and entry.id not in view.memory.reviews
    ]


def _verdict(run: Run, worker: Worker, id: str, start: str) -> Verdict:
    if not run.options.review:
        return verdicts.missing("The run was interrupted before the review, and resumed without --review.")
    prompt = prompt_for(ProjectState(worker.repo), id, start)
    try:
        while True:
            run.require_means()
            ending, verdict = _hold(run, worker, id, prompt)
            told = {PASS: "passed", FAIL: "failed", MISSING: "gave no verdict"}[verdict.result]
            reason = f": {one_line(verdict.reasons[0], 200)}" if verdict.result != PASS else ""
            ending.conclude(events.REVIEWED, told + reason)
            if verdict.result != MISSING or not session.recover(ending):
                return verdict
    except Stop as stop:
        run.stop(stop)
        return verdicts.missing(f"The run stopped before the review was done: {stop}")


def _hold(run: Run, worker: Worker, id: str, prompt: str) -> tuple[session.Ending, Verdict]:
    """In a worktree of its own, so that nothing it writes can pass for the agent's or the user's."""
    with worker.temporary(f"review-{worker.number or 0}", with_dependencies=False) as place:
        ending = session.attend(run, place, events.REVIEWER, id, prompt, {})
    verdict = verdicts.review(ending.verdict_path, ending.client)
    # A command may exit 1 to say that it fails the work. But one that crashed or hung has passed nothing.
    if ending.unfinished and verdict.result != FAIL:
        verdict = verdicts.missing(f"The review did not finish: {ending.unfinished}")
    return ending, verdict


def _record(run: Run, repo: Repo, id: str, verdict: Verdict) -> bool:
    """True where the feature has been reopened."""
    text = "\n".join([f"{_SUBJECTS[verdict.result]} {one_line(id, 80)}", "", *verdict.reasons])
    # The owner may have reopened or dropped it meanwhile.
    if not ProjectState(repo).plan.is_passing(id):
        return False
    working_log.append(repo, [entries.new("verdict", id, text, {"verdict": verdict.result})])
    if verdict.result == MISSING:
        run.tally.unreviewed.add(id)
    elif verdict.result == FAIL:
        states.reopen(repo, id, "The reviewer sent it back.")
    return verdict.result == FAIL


# The prompt: the feature, its proof and its diff, within a fixed size


def prompt_for(view: ProjectState, id: str, start: str) -> str:
    """`start` is the commit at which the session began that flipped the feature."""
    feature = view.describe(view.plan[id])
    described = [f"{one_line(id, 200)}: {one_line(feature.description, 4000)}", *feature_lines(feature)]
    return resources.template(
        "run/review.md",
        id=one_line(id, 200),
        feature=_within("\n".join(described), _FEATURE, f"the rest is in {paths.LIST}"),
        proof=_within("\n".join(_proof(view, id)), _PROOF, f"the rest is in {record.path_of(id)}"),
        # The work cannot hold a mark that did not exist when it was written.
        mark=os.urandom(8).hex(),
        diff=_diff(view.repo, _changes(view.head, id, start)),
    )


def _within(text: str, size: int, where: str) -> str:
    data = text.encode(errors="replace")
    if len(data) <= size:
        return data.decode()
    note = f"\n… cut here: {where}"
    return data[: max(0, size - len(note.encode()))].decode(errors="ignore") + note


def _proof(view: ProjectState, id: str) -> list[str]:
    lines = view.head.record.get(id, record.NOTHING)
    if why := view.why_claimed(id):
        standing = f"It is only claimed: {why}."
    else:
        standing = "Its checks pass, and fail without its work. That does not show that the work is right."
    return [f"  {standing}", *(f"  test: {one_line(test, 300)}" for test in record.tests_in(lines))]


def _changes(head: Snapshot, id: str, start: str) -> trees.Difference:
    """The files of the feature's own commits and of this session, as they differ from before the first.

    Work that an earlier review sent back stays in the project, so it is judged again with its mend.
    """
    repo = head.repo
    spans = [(Snapshot.of(repo, start), head)]
    named = repo.text("rev-list", "--no-merges", "--topo-order", *work.mentions(id), start, "--")
    spans += [(past.parents[0], past.snapshot) for past in work.commits_for(repo, id, named.split())]
    before: dict[str, Item | None] = {}
    for old, new in spans:
        changed = trees.difference(repo.objects, old.tree, new.tree)
        before.update((path, items[0]) for path, items in changed.items())
    return {
        path: (before[path], head.item(path))
        for path in sorted(before)
        if before[path] != head.item(path)
        and path not in (paths.LIST, paths.LOG)
        and not path.startswith(f"{paths.FOLDER}/")
    }


def _diff(repo: Repo, changes: trees.Difference) -> str:
    """Each file gets an equal share, and what a short one leaves over goes to the longer ones."""
    if not changes:
        return "Its commits change no file of the project."
    names = list(changes)
    patches = {path: _patch(repo, path, *changes[path]) for path in names[:_MOST_FILES]}
    left = _DIFF - _MOST_NAMES
    for done, path in enumerate(sorted(patches, key=lambda path: len(patches[path].encode()))):
        patches[path] = _within(patches[path], left // (len(patches) - done), "read the file")
        left -= len(patches[path].encode())
    if rest := names[_MOST_FILES:]:
        listed = f"Not shown, {count(len(rest), 'more file')}: {one_line(', '.join(rest))}"
        return "\n".join([*patches.values(), _within(listed, _MOST_NAMES, "there are more")])
    return "\n".join(patches.values())


def _patch(repo: Repo, path: str, old: Item | None, new: Item | None) -> str:
    change = "added" if old is None else "deleted" if new is None else "changed"
    heading = f"=== {one_line(path, 300)} ({change})"
    if any(item and item[0] == SUBMODULE for item in (old, new)):
        return f"{heading}\nIt is a submodule."
    if any(item and repo.objects.size(item[1]) > _LARGEST_FILE for item in (old, new)):
        return f"{heading}\nIt is too large to show."
    sides = [repo.objects.blob(item[1]) if item else b"" for item in (old, new)]
    if any(b"\0" in side for side in sides):
        return f"{heading}\nIt is binary."
    if old and new:
        # Two blobs have no path, so no line in `.gitattributes` can hide them.
        options = ("--no-ext-diff", "--no-textconv", "--no-color", "--text")
        lines = b"".join(repo.run("diff", *options, old[1], new[1]).partition(b"\n@@")[1:]).splitlines()[1:]
    else:
        lines = [(b"+" if new else b"-") + line for line in b"".join(sides).splitlines()]
    shown = (clip(line.decode(errors="replace"), _LONGEST_LINE) for line in lines)
    return visible("\n".join([heading, *shown]))
