"""`review --accept` and `--reject`. A decision lands in one commit with what it brings about."""

from __future__ import annotations

from harness.errors import USAGE, HarnessError
from harness.gate import locks
from harness.git.repo import Repo
from harness.model import entries
from harness.model.entries import ACCEPT, REJECT, Entry, Fields
from harness.model.text import count, one_line, some
from harness.results import Recorded, Reviewed
from harness.rules import ownership
from harness.workflows.overview import Overview
from harness.workflows.own_commit import OwnCommit
from harness.workflows.plan import amend, proposals, states
from harness.workflows.preconditions import require_idle
from harness.workflows.review import kinds, listing
from harness.workflows.review.matters import Matter

_SUBJECT = 52  # Conventional Commits would move a longer one into the body, which is for the reason.
_ONE_BY_ONE = (kinds.APPROVAL, kinds.PROPOSAL)
# The reason for these holds for all later work, and so stands in the briefing as a fact does.
_STANDING = (kinds.APPROVAL, kinds.DEVIATION, kinds.FLAKY)


def decide(repo: Repo, names: list[str], decision: str, reason: str) -> Reviewed:
    """Every item is checked before the first commit, so a mistake in one leaves all as they were."""
    with locks.gate(repo):
        require_idle(repo)
        view = Overview(repo)
        chosen = listing.named(view, names)
        items = [listing.item(view, id, members) for id, members in chosen.items()]
        batches: dict[str, dict[str, Matter]] = {}
        for matter in (matter for members in chosen.values() for matter in members):
            batches.setdefault(matter.id if matter.kind in _ONE_BY_ONE else matter.kind, {})[matter.id] = (
                matter
            )
        steps = [_Step(list(batch.values()), decision, reason.strip()) for batch in batches.values()]
        for step in steps:
            step.effect(view)
        return Reviewed(decision, items, [step.commit(Overview(repo)) for step in steps])


class _Step:
    """One decision on matters of one kind."""

    def __init__(self, matters: list[Matter], decision: str, reason: str) -> None:
        self.matters = matters
        self.kind = matters[0].kind
        self.decision = decision
        self.reason = reason
        self.features = list(dict.fromkeys(id for matter in matters for id in matter.features))
        self.feature = self.features[0] if len(self.features) == 1 else None

    def effect(self, view: Overview) -> OwnCommit | None:
        """The commit that the decision needs, where it does more than write to the log."""
        case = self.kind, self.decision
        if self.kind == kinds.UNSETTLED:
            fix = f"to keep its changes, run {ownership.quote('plan commit', '--reason R')}"
            raise HarnessError(
                "unsettled",
                f"commit {self.matters[0].name[:7]} skipped the gate, and a review cannot settle that",
                f"{fix}; to take them back, run `harness revert`",
            )
        if case == (kinds.QUESTION, ACCEPT) and not self.reason:
            raise HarnessError("usage", "a question needs an answer", 'give it as `--reason "ANSWER"`', USAGE)
        if case == (kinds.APPROVAL, ACCEPT):
            return states.approval(view, self.matters[0].name, self.reason)
        if case == (kinds.PROPOSAL, ACCEPT):
            return self._application(view)
        if case == (kinds.ADDED, REJECT):
            view.since.require_settled()
            wanted = [id for id in self.features if not view.plan[id].dropped]
            return amend.drop_draft(view, wanted, self.reason) if wanted else None
        if self.decision == REJECT and self.kind in kinds.REOPENING:
            passing = list(filter(view.plan.is_passing, self.features))
            return states.reopening(view, passing, self.reason) if passing else None
        return None

    def _application(self, view: Overview) -> OwnCommit | None:
        proposal = self.matters[0].entry
        assert proposal and proposal.feature
        view.since.require_settled()
        if not (values := proposals.values_of(proposal)):
            fix = f"decline it: {ownership.quote('review --reject', f'{proposal.id[:6]} --reason R')}"
            raise HarnessError(
                "plan-invalid", f"proposal {proposal.id[:6]} names no change that can be made", fix
            )
        feature = view.plan[proposal.feature]
        if amend.edited(view, feature, values) == feature.data:
            return None
        return amend.edit_draft(view, feature.id, values, proposal.body or proposal.subject)

    def _consequences(self, view: Overview) -> list[Entry]:
        """Entries as `note answer` and `unblock` write them."""
        case = self.kind, self.decision
        if case == (kinds.QUESTION, ACCEPT):
            return [
                entries.new(
                    "answer",
                    question.feature,
                    self.reason,
                    {"closes": [question.id], "question": one_line(question.text, 200), "by": entries.OWNER},
                )
                for matter in self.matters
                if (question := matter.entry)
            ]
        if case == (kinds.BLOCKED, REJECT):
            return [states.unblocking(id, self.reason) for id in self.features if id in view.progress.blocks]
        return []

    def _text(self) -> str:
        names = [matter.name for matter in self.matters if matter.name] or self.features
        what = self.kind if len(self.matters) == 1 else count(len(self.matters), f"{self.kind} item")
        subject = f"Review: {self.decision} {what}" + f", {some(names, 2)}" * bool(names)
        return f"{one_line(subject, _SUBJECT)}\n\n{self.reason}"

    def _fields(self) -> Fields:
        fields: Fields = {
            "decision": self.decision,
            "about": self.kind,
            "items": [matter.id for matter in self.matters],
            "concerns": self.features,
        }
        if self.kind == kinds.FLAKY:
            fields["calms"] = [matter.name for matter in self.matters]
        is_answer = (self.kind, self.decision) == (kinds.QUESTION, ACCEPT)
        if self.reason and not is_answer and (self.kind in _STANDING or not self.features):
            fields["stands"] = "yes"
        if self.kind in (kinds.QUESTION, kinds.DEVIATION) and len(self.matters) == 1:
            assert self.matters[0].entry
            fields["on"] = one_line(self.matters[0].entry.text, 200)
        return fields

    def commit(self, view: Overview) -> Recorded:
        draft = self.effect(view)
        if draft is None:
            draft = OwnCommit(view.head, view.head, "review", self.feature, self._text(), self._fields())
            return states.carrying(draft, self._consequences(view)).land().recorded()
        review = entries.new("review", self.feature, self._text(), self._fields())
        draft = states.carrying(draft, [review]).land()
        return (draft if draft.kind in entries.LOG_ONLY else draft.certify()).recorded()
