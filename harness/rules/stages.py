"""Judge a described commit, in three stages: `before_tests`, `after_tests` and `after_challenge`.

Each stage builds on the judgement of the one before it. A commit in history is judged by `in_history`,
which applies the same rules as far as they need no run.
"""

from __future__ import annotations

import re

from harness.model import paths, record
from harness.model.message import FEATURE, Message
from harness.model.plan import NONE, Plan, short_id
from harness.model.record import NOTHING, Record
from harness.model.text import one_line, shell_word, some, unescape
from harness.rules import codes, proof
from harness.rules.codes import Violation
from harness.rules.commit import DescribedCommit, Observation, OpenFinding, Private, StateChange, Weakening
from harness.rules.evidence import EvidenceUpdate, awaited, prove, weakened
from harness.rules.progress import Dependencies
from harness.rules.proof import Challenge
from harness.values import Value

_MOST_PATHS = 5  # as many as a message shows
_CHORE_SUBJECT = r"(?i)(chore|docs|ci|build|style)(\([^()]*\))?!?: "


class Judgement(Value):
    """`green` and the fields after it say something only once the tests have run."""

    violations: list[Violation]
    feature: str = NONE
    named: bool = False  # `feature` is known, and is not `none` only for want of a name
    green: bool = False
    record: Record = {}  # the evidence before the commit
    evidence: Record = {}  # the new lines of each owner whose evidence changes
    passes: list[str] = []  # the features that the commit passes
    to_challenge: list[str] = []
    challenges: dict[str, Challenge] = {}
    altered: list[str] = []  # owners whose tests changed, as the commit was allowed to or could not be told
    removed_tests: list[str] = []  # that had to pass, and that the commit was allowed to drop
    changed_tests: list[str] = []  # whose assertions it was allowed to change
    weakened: dict[str, str] = {}  # for each weakened test that belongs to no feature, what has changed

    def lines(self, owner: str) -> frozenset[str]:
        """Its evidence after the commit."""
        return self.evidence.get(owner, self.record.get(owner, NOTHING))


def before_tests(commit: DescribedCommit) -> Judgement:
    return _with_feature(commit, _on_contents(commit))


def after_tests(commit: DescribedCommit, seen: Observation) -> Judgement:
    earlier = before_tests(commit)
    suite, commit = seen.suite, commit.as_tested(seen.suite)
    flips, untested = commit.change.own_passes, suite.run.differing
    found = list(earlier.violations)
    if flips and untested:
        found.append(codes.DIRTY_FLIP.broken(flips, paths=untested))
    failures = suite.violations(flips)
    if not suite.finished:
        found += failures + weakened(commit, seen.weakening)
        return earlier.replace(violations=found, record=seen.record)
    update = EvidenceUpdate(commit, seen)
    found += failures + update.take_run(earlier.feature, suite_failed=bool(failures))
    if not failures or _fails_only_elsewhere(commit, seen):
        found += _unproven(update, found)
        found = _no_tests(update, found) + found
    due = _due_for_challenge(update, earlier.feature)
    if not commit.config.challenge:
        # Nothing will show that the changed tests of a proven feature still notice its work.
        for id in due:
            update.enter(id, [], [record.CHALLENGE + record.FAILS_WITHOUT])
    green = (suite.checked_something or bool(flips)) and not found and not untested
    if green and suite.by_suite:
        update.place_in_suites()
    return earlier.replace(
        violations=found,
        green=green,
        record=seen.record,
        evidence=update.changed,
        passes=commit.to_prove,
        to_challenge=due if commit.config.challenge and not found else [],
        altered=update.altered(),
        removed_tests=update.removed(),
        changed_tests=update.changed_tests(),
        weakened={
            test: how for test, how in seen.weakening.unowned.items() if not commit.config.ignores(test)
        },
    )


def after_challenge(commit: DescribedCommit, earlier: Judgement, results: dict[str, Challenge]) -> Judgement:
    evidence = earlier.evidence | {id: proof.entered(earlier.lines(id), one) for id, one in results.items()}
    lost = [
        _blamed(commit, id, result.refusal(id))
        for id, result in results.items()
        if commit.requires_proof and id in earlier.passes and result.result != record.FAILS_WITHOUT
    ]
    return earlier.replace(
        violations=earlier.violations + lost,
        green=earlier.green and not lost,
        evidence={id: lines for id, lines in evidence.items() if lines != earlier.record.get(id, NOTHING)},
        to_challenge=[],
        challenges=results,
    )


def in_history(commit: DescribedCommit, weakening: Weakening, claims_green: bool) -> Judgement:
    change, found = commit.change, _on_contents(commit)
    if commit.ungated:
        found.append((codes.UNGATED_FLIP if change.own_flips else codes.UNGATED).broken(change.own_flips))
    if change.own_passes and claims_green:
        found.append(codes.FORGED_FLIP.broken(change.own_passes, commit="COMMIT"))
    judgement = _with_feature(commit, found)
    return judgement.replace(violations=judgement.violations + weakened(commit, weakening))


def unverified(change: StateChange) -> list[Violation]:
    """To skip the tests with `--no-verify` is allowed, and shows. To edit the list or flip is not."""
    flips = change.own_passes
    return on_list(change) or ([codes.UNVERIFIED_FLIP.broken(flips)] if flips else [])


def unsettled(findings: list[OpenFinding]) -> list[Violation]:
    """Nothing is committed, and nothing is green, on top of an open finding."""
    if not findings:
        return []
    first = findings[0]
    more = f" (and {len(findings) - 1} more: `harness audit`)" if len(findings) > 1 else ""
    features = [id for finding in findings for id in finding.features]
    problem = one_line(first.message, 300) + more
    return [codes.UNSETTLED.broken(features, commit=first.commit[:10], broken=first.code, problem=problem)]


# What the commit holds.


def _on_contents(commit: DescribedCommit) -> list[Violation]:
    leaks, change = on_private(commit.private), commit.change
    return [*leaks, *unsettled(commit.open_findings), *on_list(change), *_on_files(change)]


def on_private(found: list[Private]) -> list[Violation]:
    """One for each reason."""
    told = []
    for rule in (codes.SECRET_FILE, codes.TOKEN, codes.GENERATED, codes.HUGE):
        if these := [one for one in found if one.why is rule]:
            places = [f"{one.path}:{one.line} ({one.token})" if one.line else one.path for one in these]
            words = " ".join(shell_word(one.path) for one in these[:_MOST_PATHS])
            is_plan = rule is codes.TOKEN and [one.path for one in these] == [paths.LIST]
            told.append((codes.TOKEN_IN_PLAN if is_plan else rule).broken(paths=places, words=words))
    return told


def on_list(change: StateChange) -> list[Violation]:
    """Before `harness init`, these are the only rules."""
    if error := change.invalid:
        deleted = paths.LIST in change.deleted_files
        return [] if deleted else [codes.LIST_INVALID.broken(problem=error.message, advice=error.fix)]
    found, difference = [], change.difference
    kinds = {"edited": difference.edited, "added": difference.added, "removed": difference.removed}
    changed = {verb: change.unaccounted(ids, "changes") for verb, ids in kinds.items()}
    layout = ["features moved"] * (difference.moved and not change.merges)
    layout += ["the keys around the features edited"] * difference.wrapper
    files = change.unaccounted([paths.LIST] * bool(layout), "files")
    if problems := [f"{some(ids)} {verb}" for verb, ids in changed.items() if ids] + layout * bool(files):
        features, source = [id for ids in changed.values() for id in ids], change.restore_from
        found.append(
            codes.LIST_CHANGED.broken(features, problem="; ".join(problems), files=files, source=source)
        )
    # Where a feature without an id is removed, every later position seems to flip.
    flips = [id for id in difference.flips if id not in changed["added"]]
    if change.own_flips and len(flips) > 1:
        found.append(codes.MANY_FLIPS.broken(flips, number=str(len(flips))))
    return found


def _on_files(change: StateChange) -> list[Violation]:
    source, changed = change.restore_from, change.unaccounted(change.changed_files, "files")
    exam = [path for path in changed if path.startswith(f"{paths.EXAM}/")]
    found = [
        rule.broken(files=files, words=" ".join(map(shell_word, files)), source=source)
        for rule, files in (
            (codes.FILE_DELETED, change.deleted_files),
            (codes.FILE_CHANGED, [path for path in changed if path in paths.OWNERS]),
            (codes.EXAM_CHANGED, exam),
            (codes.PINNED_CHANGED, [path for path in changed if path not in (*paths.OWNERS, *exam)]),
        )
        if files
    ]
    if owners := change.unaccounted(change.changed_evidence, "evidence"):
        folder = paths.ENTRY_FILES if change.edits_entry_files else paths.EVIDENCE
        found.append(codes.EVIDENCE_CHANGED.broken(owners, words=folder, source=source))
    is_owners = any(entry.edits_log for entry in change.entries)
    if change.lost_line is not None and paths.LOG not in change.deleted_files and not is_owners:
        log = paths.ENTRY_FILES if change.edits_entry_files else paths.LOG
        found.append(codes.LOG_REWRITTEN.broken(line=change.lost_line, words=log, source=source))
    return found


# Which feature the commit is about.


def _with_feature(commit: DescribedCommit, found: list[Violation]) -> Judgement:
    """The judgement of a commit that has broken these rules so far."""
    plan, flips = commit.change.after, commit.change.own_passes
    waits = Dependencies(plan, commit.goals, commit.approved).waits(plan[flips[0]]) if len(flips) == 1 else []
    too_early = [codes.TOO_EARLY.broken(flips, waits=waits)] if waits else []
    if any(violation.code in ("many-features", "list-invalid") for violation in found):
        return Judgement(found + too_early)
    feature = _feature_of(commit)
    if isinstance(feature, Violation):
        return Judgement([*found, feature, *too_early])
    return Judgement(found + too_early, feature, named=True)


def _feature_of(commit: DescribedCommit) -> str | Violation:
    """The commit's one feature, `none` for a chore, or the rule that it breaks."""
    change, plan, flips = commit.change, commit.change.after, commit.change.own_flips
    if not commit.ungated or (change.merges and not flips):
        # Its work went through the gate before, and its entries say whose it was.
        about = {entry.feature for entry in change.gated if entry.kind == "commit"}
        return (about.pop() if len(about) == 1 else None) or NONE
    declared = _in_trailers(commit.message, plan)
    if isinstance(declared, Violation):
        return declared
    named = list(dict.fromkeys(flips + declared)) or _implied(commit)
    if named in ([], [NONE]) and not commit.config.allow_chores:
        return codes.FORBIDDEN_CHORE.broken()
    if not named:
        return codes.NO_FEATURE.broken()
    if len(named) > 1:
        return codes.MANY_NAMED.broken([id for id in named if id != NONE], named=named)
    (feature,) = named
    if feature in flips and plan[feature].dropped and plan[feature].passes:
        return codes.DROPPED_FEATURE.broken([feature])
    return feature


def _in_trailers(message: Message, plan: Plan) -> list[str] | Violation:
    found = []
    for value in message.values(FEATURE):
        whole = plan.resolve(value) or plan.resolve(unescape(value))
        for name in [whole] if whole else value.replace(",", " ").split():
            id = NONE if name.lower() == NONE else plan.resolve(name)
            if id is None:
                return codes.UNKNOWN_FEATURE.broken(name=value, advice=plan.advice(name))
            found.append(id)
    return found


def _implied(commit: DescribedCommit) -> list[str]:
    """Where no trailer or flip says: the subject does, or else the work in hand."""
    plan, in_hand = commit.change.after, commit.assumed or commit.started
    if named := [id for id in plan.items if _is_in_subject(id, commit.message.subject, plan)]:
        return [in_hand] if in_hand in named else named
    if commit.config.allow_chores and _is_chore(commit):
        return [NONE]
    return [in_hand] if in_hand in plan.items else []


def _is_chore(commit: DescribedCommit) -> bool:
    if commit.assumed:
        return commit.assumed == NONE
    is_open = (not (one.passes or one.dropped) for one in commit.change.after.features())
    return bool(re.match(_CHORE_SUBJECT, commit.message.subject)) or not any(is_open)


def _is_in_subject(id: str, subject: str, plan: Plan) -> bool:
    short = short_id(id) if "-" in id else id
    return _stands_in(subject, id) or (_stands_in(subject, short) and plan.resolve(short) == id)


def _stands_in(subject: str, name: str) -> bool:
    # A bare number may be an issue's, and one with dots a version.
    if name not in subject or not any(character.isalpha() for character in name):
        return False
    return bool(re.search(rf"(?<!\w)(?<!\w[.-]){re.escape(name)}(?![.-]?\w)", subject, re.ASCII))


# What the tests must show.


def _fails_only_elsewhere(commit: DescribedCommit, seen: Observation) -> bool:
    """Whether the failures hide nothing that could prove a flip, so that a lack of proof is known too."""
    suite, is_proof = seen.suite, awaited(commit, seen.record)
    results = [suite.by_suite.get(one.name) for one in suite.checks.suites]
    is_whole = all(result and (result.complete or result.succeeded) for result in results)
    return is_whole and not any(is_proof(test) for tests in suite.failed.values() for test in tests)


def _unproven(update: EvidenceUpdate, known: list[Violation]) -> list[Violation]:
    refused = {id for violation in known if violation.code == "no-proof" for id in violation.features}
    lacks = {id: prove(update, id) for id in update.commit.to_prove if id not in refused}
    return [_blamed(update.commit, id, violation) for id, violation in lacks.items() if violation]


def _blamed(commit: DescribedCommit, id: str, violation: Violation) -> Violation:
    """A lack of proof is the fault of the commit that turned the feature true."""
    if id in commit.change.own_passes:
        return violation
    earlier = next(one.commit for one in commit.unchecked if one.feature == id)
    return codes.UNSETTLED_FLIP.broken([id], commit=earlier[:10])


def _no_tests(update: EvidenceUpdate, known: list[Violation]) -> list[Violation]:
    """That no test ran is a fault only where some are on record, or one is needed as proof."""
    flips = update.commit.change.own_passes
    if update.seen.suite.ran_tests:
        return []
    if any(map(record.tests_in, update.seen.record.values())):
        return [codes.NO_TESTS_RAN.broken(flips)]
    return [codes.NO_TESTS_YET.broken(flips)] if any(one.code == "no-proof" for one in known) else []


def _due_for_challenge(update: EvidenceUpdate, own: str) -> list[str]:
    """The features that turn true, and those whose tests may give another result now."""
    commit = update.commit
    due = [*commit.to_prove, *sorted(update.seen.weakening.sharpened)]
    if proof.is_due_again(update.seen.record.get(own, NOTHING), update.lines(own)):
        due.append(own)
    if commit.may_change_tests:
        due += [id for id in update.altered() if record.standing(update.lines(id)) == record.PROVEN]
    passing = filter(commit.change.after.is_passing, dict.fromkeys(due))
    return [id for id in passing if record.has_checks(update.lines(id))]
