"""A pull request's description: what this branch passes, how that is proven, and what needs a look."""

from __future__ import annotations

import re

from harness.commands.project_state import ProjectState
from harness.commands.review import listing, matters
from harness.commands.review.matters import Matter
from harness.errors import USAGE, HarnessError, usage_error
from harness.git.repo import Repo
from harness.model import entries, record
from harness.model.entries import Entry
from harness.model.plan import NONE, Feature
from harness.model.text import count, one_line, size, some
from harness.report import content, pages
from harness.store import snapshot
from harness.store.snapshot import Snapshot

# GitHub refuses more than 65,536 characters. These are bytes, and leave room for the author's own words.
_FEATURE_BYTES, _ITEM_BYTES, _CHANGE_BYTES, _CRITERIA_BYTES = 28_000, 18_000, 8_000, 4_000
# A host finds mentions and references after it has read the Markdown, and again in the raw text once that
# is a squash commit's message. So no escape stops them, but a space of no width after the sign does.
_LIVE = re.compile(r"(?i)(?:[@#!&%$~]|(?<!:):(?!:)|:(?=//)|(?<=www)\.)(?=\S)|(?<=\w)-(?=\d)")
_NO_WIDTH = "\u200b"


def inert(text: str, limit: int = 200) -> str:
    """One line that shows as it was written, and mentions, closes and links to nothing."""
    broken = _LIVE.sub(rf"\g<0>{_NO_WIDTH}", one_line(text, limit))
    return pages.as_markdown_text(broken).replace("\\<", "&lt;").replace("\\>", "&gt;")


def _fork_point(repo: Repo, since: str | None, head: str) -> str:
    if since is None:
        name = snapshot.default_branch(repo)
        names = [f"refs/remotes/origin/{name}", f"refs/heads/{name}"] if name else []
        since = next((ref for ref in names if repo.objects.resolve(ref)), None)
    if since is None:
        fix = "name it, as in `--since origin/main`"
        raise usage_error("nothing says which branch this one is to be merged into", fix)
    if base := repo.ask("merge-base", "--end-of-options", since, head):
        return base
    fix = "name the branch to merge into; a shallow clone may need `git fetch --unshallow`"
    raise HarnessError("unknown-revision", f"{since!r} names no commit related to HEAD", fix, USAGE)


def _known_at(repo: Repo, commit: str) -> tuple[set[str], set[str]]:
    """The features that passed there, and the ids of its entries and review items."""
    view = ProjectState(repo, at=commit)
    items = matters.find(view) if view.head.initialised else []
    return set(view.plan.passing()), {entry.id for entry in view.entries} | {item.id for item in items}


def _state(view: ProjectState, passed: list[Feature]) -> str:
    proven = sum(feature.id in view.proven for feature in passed)
    split = f" ({proven} proven, {len(passed) - proven} claimed)" * bool(passed)
    tests = "is green" if view.green else "is **not green**: it has not been seen to pass the tests"
    waiting = f" These suites have not run on it: {inert(some(view.waiting))}." * bool(view.waiting)
    return (
        f"This branch passes {count(len(passed), 'feature')}{split}. With it, {view.counts['passing']} of"
        f" {view.counts['total']} pass. Its last commit, `{view.head.oid[:7]}`, {tests}.{waiting}"
    )


def _criteria(view: ProjectState) -> list[str]:
    """With no exam, one line says that nobody checked them."""
    if not view.memory.exams:
        return [f"{len(view.criteria)} unchecked: no exam has been held."] if view.criteria else []
    return [
        f"- **{one.state}**: {inert(one.text)}" + f"\n  - {inert(one.why, 300)}" * bool(one.why)
        for one in content.ranked_criteria(view)
    ]


def _feature(view: ProjectState, feature: Feature) -> str:
    held, verdict = view.head.record.get(feature.id, record.NOTHING), view.memory.verdicts.get(feature.id)
    tests = record.of_kind(held, record.TEST)
    facts = {
        "Challenge": content.challenge(view, feature),
        "Passed by": "; ".join(way for way in content.passed_by(held) if way != "tests"),
        "Tests": some(tests, 3),
        "Reviewer": ": ".join(filter(None, [verdict.fields.get("verdict"), verdict.body])) if verdict else "",
    }
    title = f"- {inert(feature.id, 80)}: {inert(feature.description)} (**{view.standing(feature)}**)"
    return "\n".join([title, *(f"  - {name}: {inert(fact, 400)}" for name, fact in facts.items() if fact)])


def _item(view: ProjectState, matter: Matter) -> str:
    item = listing.item_of(view, matter.id, [matter])
    about = f" {inert(item.feature, 80)}" if item.feature else ""
    return f"- **{item.label}**{about}: {inert(item.summary, 0)}"


def _changes(lost: list[str], new: list[Entry]) -> list[str]:
    """What is on no list of the owner's, and a reader of the diff could miss."""
    rows = [f"- **No longer passing**: {inert(some(lost, 30), 1000)}"] if lost else []
    for entry in new:
        if entry.kind in ("plan", "approve"):
            told = " — ".join(filter(None, [entry.subject, entry.body]))
            rows.append(f"- **The plan**: {inert(told, 300)}")
        elif entry.names("altered") and not entry.excused():
            whose = some([id if id != NONE else "no feature" for id in entry.names("altered")])
            rows.append(f"- **What tests rely on** ({inert(whose)}): {inert(entry.subject)}")
    return rows


def _section(title: str, rows: list[str], most_bytes: int, command: str) -> list[str]:
    """Every row loses its details before any is left out."""
    if size(rows) > most_bytes:
        rows = [row.partition("\n")[0] for row in rows]
    kept = []
    for row in rows:
        if (most_bytes := most_bytes - size([row])) < 0:
            break
        kept.append(row)
    more = [f"- and {len(rows) - len(kept):,} more, which `{command}` shows"] * (len(kept) < len(rows))
    return [f"## {title}", "\n".join([*kept, *more])] if rows else []


def describe(repo: Repo, since: str | None) -> str:
    head = Snapshot.head(repo).oid
    passing_before, known = _known_at(repo, _fork_point(repo, since, head))
    view = ProjectState(repo, at=head)
    new = [entry for entry in view.entries if entry.id not in known]
    again = {id for entry in new if entry.kind in entries.JUDGED for id in entry.names("passes")}
    passed = [view.plan[id] for id in view.plan.passing() if id not in passing_before or id in again]
    lost = sorted(passing_before.difference(view.plan.passing()))
    waiting = [matter for matter in matters.find(view) if matter.id not in known]
    features = [_feature(view, feature) for feature in passed]
    items = [_item(view, matter) for matter in waiting] or ["Nothing new."]
    changes = _changes(lost, new)
    parts = [
        _state(view, passed),
        *_section("Success criteria", _criteria(view), _CRITERIA_BYTES, "harness status --json"),
        *_section("Features passed", features, _FEATURE_BYTES, "harness list --state done --all"),
        *_section("Needs a look", items, _ITEM_BYTES, "harness review"),
        *_section("Also changed", changes, _CHANGE_BYTES, "harness log --all"),
    ]
    return "\n\n".join(parts) + "\n"
