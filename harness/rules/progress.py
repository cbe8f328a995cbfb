"""Where features and phases stand. All of it is derived from the list and the log; none is stored."""

from __future__ import annotations

from harness.model.memory import Memory
from harness.model.plan import Feature, Plan
from harness.model.settings import Goals
from harness.model.text import one_line, shell_word, some
from harness.rules import ownership

NOT_STARTED, IN_PROGRESS, BLOCKED, DONE, DROPPED = STATES = (
    "not-started",
    "in-progress",
    "blocked",
    "done",
    "dropped",
)


class Dependencies:
    """What must come before a feature may pass: other features, phases and approvals."""

    def __init__(self, plan: Plan, goals: Goals, approved: set[str]) -> None:
        self.plan = plan
        self.goals = goals
        self._approved = approved
        self._phase_waits: dict[str, list[str]] = {}

    def is_open(self, id: str) -> bool:
        data = self.plan.items.get(id)
        return data is not None and not (data["passes"] or data.get("dropped"))

    def awaits_approval(self, phase: str) -> bool:
        return self.goals.phases[phase].approval and phase not in self._approved

    def waits(self, feature: Feature) -> list[str]:
        return [*filter(self.is_open, self.plan.dependencies(feature)), *self.phase_waits(feature.phase)]

    def phase_waits(self, phase: str | None) -> list[str]:
        if phase is None or phase not in self.goals.phases:
            return []
        if phase not in self._phase_waits:
            needed = list(self.goals.phases[phase].depends_on)
            for id in needed:
                needed += [earlier for earlier in self.goals.phases[id].depends_on if earlier not in needed]
            order = list(self.goals.phases)
            before = dict.fromkeys(order[: order.index(phase)] + needed)
            unfinished = {self.plan[id].phase for id in self.plan.items if self.is_open(id)} if needed else ()
            self._phase_waits[phase] = [f"phase {id}" for id in needed if id in unfinished] + [
                ownership.quote("approve", shell_word(id)) for id in before if self.awaits_approval(id)
            ]
        return self._phase_waits[phase]


class Progress(Dependencies):
    def __init__(self, plan: Plan, goals: Goals, memory: Memory, started: str | None = None) -> None:
        super().__init__(plan, goals, memory.approved)
        self.memory = memory
        self.open = [plan[id] for id in plan.items if self.is_open(id)]
        self.blocks = {id: entry for id, entry in memory.blocks.items() if self.is_open(id)}
        self.started = started if started and self.is_open(started) and started not in self.blocks else None

    def state(self, feature: Feature) -> str:
        if feature.dropped:
            return DROPPED
        if feature.passes:
            return DONE
        if feature.id in self.blocks:
            return BLOCKED
        return (
            IN_PROGRESS if feature.id == self.started or feature.id in self.memory.worked_on else NOT_STARTED
        )

    def members(self, phase: str) -> list[Feature]:
        return [feature for feature in self.plan.features() if feature.phase == phase and not feature.dropped]

    def phase_state(self, phase: str) -> str:
        members = self.members(phase)
        states = {self.state(feature) for feature in members}
        if states == {DONE}:
            return DONE
        if BLOCKED in states and not any(self.is_ready(feature) for feature in members):
            return BLOCKED
        return IN_PROGRESS if states - {NOT_STARTED} else NOT_STARTED

    def is_ready(self, feature: Feature) -> bool:
        return self.is_open(feature.id) and feature.id not in self.blocks and not self.waits(feature)

    def queue(self) -> list[Feature]:
        """The open features: in progress first, then by phase, priority and position."""
        places = {id: place for place, id in enumerate(self.goals.phases)}
        if not places:
            phases = dict.fromkeys(str(data["phase"]) for data in self.plan.items.values() if "phase" in data)
            numbered = all(id.isdecimal() for id in phases)
            places = {id: int(id) if numbered else place for place, id in enumerate(phases)}
        last, worked_on = float("inf"), self.memory.worked_on

        def order(feature: Feature) -> tuple[bool, bool, float, float]:
            place = places.get(str(feature.data.get("phase")), last) if places else last
            return feature.id != self.started, feature.id not in worked_on, place, feature.rank

        return sorted(self.open, key=order)

    def ready(self) -> list[Feature]:
        return [feature for feature in self.queue() if self.is_ready(feature)]

    def next(self) -> Feature | None:
        return next((feature for feature in self.queue() if self.is_ready(feature)), None)

    def why_idle(self) -> str:
        """Why no feature is ready."""
        if not self.plan.items:
            return f"the plan has no features: {ownership.advise('plan add', 'TEXT')}"
        if not self.open:
            return "every feature passes"
        reasons = []
        if self.blocks:
            reasons.append(
                f"blocked: {some(self.blocks)} (when that is solved, {ownership.advise('unblock', 'ID')})"
            )
        waiting = [feature for feature in self.queue() if feature.id not in self.blocks]
        if waiting:
            first = min(waiting, key=lambda feature: any(map(self.is_open, self.waits(feature))))
            others = f", and {len(waiting) - 1} more wait too" if len(waiting) > 1 else ""
            reasons.append(f"{one_line(first.id, 80)} waits for {some(self.waits(first))}{others}")
            if any(map(self.awaits_approval, self.goals.phases)):
                reasons.append("an approval is the owner's to give")
        return "; ".join(reasons)
