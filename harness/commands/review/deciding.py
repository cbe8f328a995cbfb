"""`review --accept` and `--reject`. A decision is one commit, with all that it brings about."""

from __future__ import annotations

from collections.abc import Iterator

from harness.commands.own_commit import OwnCommit
from harness.commands.plan import amend, states
from harness.commands.project_state import ProjectState
from harness.commands.review import listing, matters
from harness.commands.review.matters import (
    ADDED,
    APPROVAL,
    BLOCKED,
    DEVIATION,
    FLAKY,
    GAP,
    PROPOSAL,
    QUESTION,
    TEST_CHANGE,
    UNCHECKED,
    Matter,
)
from harness.errors import HarnessError, usage_error
from harness.git.repo import Repo
from harness.history import work
from harness.model import entries, message
from harness.model.entries import ACCEPT, REJECT, Entry, Fields, label_of
from harness.model.plan import Data
from harness.model.text import count, one_line, some
from harness.results import Reviewed
from harness.rules import ownership

_SUBJECT = 52  # Conventional Commits would move a longer one into the body, which is for the reason.
# The reason for these holds for all later work, and so stands in the briefing as a fact does.
_STANDING = (APPROVAL, DEVIATION, FLAKY)
# A reason for one of these makes sense only beside the matter's own words.
_QUOTED = (QUESTION, DEVIATION, TEST_CHANGE, GAP, UNCHECKED)


def decide(repo: Repo, names: list[str], decision: str, reason: str) -> Reviewed:
    if decision == REJECT and not reason.strip():
        raise usage_error("a rejection needs a reason", "say why with `--reason R`, for the next session")
    if not names:
        fix = "give an id that `harness review` shows, or a kind such as `claimed`"
        raise usage_error("no item is named", fix)
    with states.holding(repo) as view:
        chosen = listing.named(view, names)
        items = [listing.item_of(view, id, members) for id, members in chosen.items()]
        distinct = {matter.id: matter for members in chosen.values() for matter in members}
        draft = _Decision(view, list(distinct.values()), decision, reason.strip()).draft().land()
        return Reviewed(decision, items, [(draft if draft.kind == "review" else draft.certify()).recorded()])


def _features(batch: list[Matter]) -> list[str]:
    return list(dict.fromkeys(id for matter in batch for id in matter.features))


def _only_feature(batch: list[Matter]) -> str | None:
    return features[0] if len(features := _features(batch)) == 1 else None


class _Decision:
    def __init__(self, view: ProjectState, chosen: list[Matter], decision: str, reason: str) -> None:
        self.view, self.chosen, self.decision, self.reason = view, chosen, decision, reason

    def _of(self, *kinds: str) -> list[Matter]:
        return [matter for matter in self.chosen if matter.kind in kinds]

    def draft(self) -> OwnCommit:
        if unsettled := self._of(matters.UNSETTLED):
            problem = f"commit {unsettled[0].name[:7]} skipped the gate, and a review cannot settle that"
            keep = f"to keep its changes, run {ownership.quote('plan commit', '--reason R')}"
            raise HarnessError("unsettled", problem, f"{keep}; to take them back, run `harness revert`")
        is_accepted, text, head = self.decision == ACCEPT, self._text(), self.view.head
        consequences = list(self._acceptances() if is_accepted else self._unblockings())
        draft = self._applying_proposals() if is_accepted else self._taking_back()
        batches = self._batches()
        if draft is None:
            own = batches.pop()
            draft = OwnCommit(head, head, "review", _only_feature(own), text, self._fields(own))
        if is_accepted and self._of(APPROVAL):
            draft.trailers.append((message.PLAN_CHANGE, self.reason or text.strip()))
        reviews = [entries.new("review", _only_feature(one), text, self._fields(one)) for one in batches]
        return states.carrying(draft, consequences + reviews)

    def _acceptances(self) -> Iterator[Entry]:
        """Entries as `approve` and `note answer` write them."""
        for matter in self._of(APPROVAL):
            text = f"Approve phase {one_line(matter.name, 80)}\n\n{self.reason}"
            yield entries.new("approve", None, text, {"phase": [matter.name]})
        for matter in self._of(QUESTION):
            question, given = matter.entry, self.view.memory.answered.get(matter.id)
            assert question
            # With no reason, the owner keeps the answer that an agent gave.
            if not (answer := self.reason or (given[1].text if given else "")):
                raise usage_error("a question needs an answer", 'give it as `--reason "ANSWER"`')
            fields: Fields = {
                "closes": [matter.id, *matter.repeats],
                "question": one_line(question.text, 200),
            }
            yield entries.new("answer", question.feature, answer, fields | {"by": entries.OWNER})

    def _unblockings(self) -> Iterator[Entry]:
        return (states.unblocking(id, self.reason) for id in _features(self._of(BLOCKED)))

    def _applying_proposals(self) -> OwnCommit | None:
        """They are added one by one, so that an error can name the proposal that causes it."""
        proposals = [matter.entry for matter in self._of(PROPOSAL) if matter.entry]
        reasons = [f"{one.feature}: " * (len(proposals) > 1) + (one.body or one.subject) for one in proposals]
        draft, edits = None, list[tuple[str, "Data"]]()
        for proposal in proposals:
            self.view.since.require_settled()
            edits.append((proposal.feature or "", matters.proposed_values(proposal)))
            try:
                if not edits[-1][1]:
                    raise HarnessError("plan-invalid", "it names no change that can be made", "")
                draft = amend.edit_draft(self.view, edits, "; ".join(reasons))
            except HarnessError as error:
                problem = f"proposal {proposal.id[:6]} cannot be accepted, so nothing was: {error.message}"
                fix = f"decline it: {ownership.quote('review --reject', f'{proposal.id[:6]} --reason R')}"
                raise HarnessError(error.code, problem, fix, error.exit_code) from error
        return draft

    def _taking_back(self) -> OwnCommit | None:
        view = self.view
        passing = list(filter(view.plan.is_passing, _features(self._of(*matters.REOPENING))))
        if not (unwanted := _features(self._of(ADDED))):
            return states.reopening(view, passing, self.reason) if passing else None
        view.since.require_settled()
        edits = [(id, {"dropped": True}) for id in unwanted] + [(id, {"passes": False}) for id in passing]
        return amend.edit_draft(view, edits, self.reason)

    def _batches(self) -> list[list[Matter]]:
        """Each gets one `review` entry."""
        batches: dict[str, list[Matter]] = {}
        for matter in self.chosen:
            is_alone = not matters.KINDS[matter.kind].plural or (self.reason and matter.kind in _QUOTED)
            batches.setdefault(matter.id if is_alone else matter.kind, []).append(matter)
        return list(batches.values())

    def _text(self) -> str:
        first, *others = dict.fromkeys(label_of(matter.kind) for matter in self.chosen)
        what = count(len(self.chosen), "item" if others else f"{first} item") if self.chosen[1:] else first
        subject = f"Review: {self.decision} {what}"
        names = [matter.name for matter in self.chosen if matter.name] or _features(self.chosen)
        if names and len(longer := f"{subject}, {some(names, 2)}") <= _SUBJECT:
            subject = longer
        return f"{subject}\n\n{self.reason}"

    def _fields(self, batch: list[Matter]) -> Fields:
        kind, features = batch[0].kind, _features(batch)
        fields: Fields = {
            "decision": self.decision,
            "about": kind,
            "items": [id for matter in batch for id in (matter.id, *matter.repeats)],
            "concerns": features,
            "calms": [matter.name for matter in batch if kind == FLAKY],
        }
        if self.reason:
            fields["stands"] = "yes" if self._stands(kind, features) else ""
            fields["on"] = one_line(self._quotation(batch), 200)
        if (kind, self.decision) == (TEST_CHANGE, REJECT) and (entry := batch[0].entry):
            commit = work.commit_of(self.view.head, entry.id)
            fields["commit"] = commit.oid[:10] if commit else ""
        return fields

    def _stands(self, kind: str, features: list[str]) -> bool:
        """Whether the reason becomes a fact. It must, where no feature's briefing is left for it to reach."""
        if kind == QUESTION:  # An answer is a fact of its own.
            return self.decision == REJECT and not any(map(self.view.progress.is_open, features))
        return kind in _STANDING or (kind, self.decision) == (ADDED, REJECT) or not features

    def _quotation(self, batch: list[Matter]) -> str:
        first = batch[0]
        if (first.kind, self.decision) == (ADDED, REJECT):
            return "; ".join(self.view.plan[id].description for id in _features(batch))
        if first.kind not in _QUOTED:
            return ""
        if first.entry:
            return matters.what_changed(first.entry) if first.kind == TEST_CHANGE else first.entry.text
        return first.name or first.summary
