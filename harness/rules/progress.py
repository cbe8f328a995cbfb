"""Where features and phases stand. All of it is derived from the list and the log; none is stored."""

from __future__ import annotations

from harness.model.memory import Memory
from harness.model.plan import Feature, Plan
from harness.model.settings import Goals
from harness.model.text import one_line, shell_word, some
from harness.rules import ownership

STATES = ("not-started", "in-progress", "blocked", "done", "dropped")
NOT_STARTED, IN_PROGRESS, BLOCKED, DONE, DROPPED = STATES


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
        phases = [] if feature.urgent else self.phase_waits(feature.phase)
        return [*filter(self.is_open, self.plan.dependencies(feature)), *phases]

    def skipped_approvals(self, feature: Feature) -> list[str]:
        """The phases that await approval, and that an urgent feature goes ahead of."""
        if not feature.urgent:
            return []
        ahead_of = self._before(feature.phase) if feature.phase in self.goals.phases else self.goals.phases
        return list(filter(self.awaits_approval, ahead_of))

    def _needed(self, phase: str) -> list[str]:
        needed = list(self.goals.phases[phase].depends_on)
        for id in needed:
            needed += [earlier for earlier in self.goals.phases[id].depends_on if earlier not in needed]
        return needed

    def _before(self, phase: str) -> list[str]:
        """The phases whose approval can hold this one: the earlier ones of its epic, and those it needs."""
        order, epic_of = list(self.goals.phases), self.goals.epics.of_phase
        earlier = [id for id in order[: order.index(phase)] if epic_of(id) is epic_of(phase)]
        return list(dict.fromkeys(earlier + self._needed(phase)))

    def phase_waits(self, phase: str | None) -> list[str]:
        if phase is None or phase not in self.goals.phases:
            return []
        if phase not in self._phase_waits:
            needed, before = self._needed(phase), self._before(phase)
            unfinished = {self.plan[id].phase for id in self.plan.items if self.is_open(id)} if needed else ()
            self._phase_waits[phase] = [f"phase {id}" for id in needed if id in unfinished] + [
                ownership.quote("approve", shell_word(id)) for id in before if self.awaits_approval(id)
            ]
        return self._phase_waits[phase]


class Progress(Dependencies):
    def __init__(self, plan: Plan, goals: Goals, memory: Memory, started: str | None = None) -> None:
        super().__init__(plan, goals, memory.approved)
        self.memory = memory
        self.elsewhere: dict[str, str] = {}  # open features that pass on an unmerged branch, with its name
        self.open = [plan[id] for id in plan.items if self.is_open(id)]
        self.blocks = {id: entry for id, entry in memory.blocks.items() if self.is_open(id)}
        self.started = started if started and self.is_open(started) and started not in self.blocks else None

    def waits(self, feature: Feature) -> list[str]:
        found = super().waits(feature)
        if feature.id in self.memory.held:
            found.append("the owner's `harness review`")
        if branch := self.elsewhere.get(feature.id):
            found.append(f"the merge of {branch}")
        return found

    def state(self, feature: Feature) -> str:
        if feature.dropped:
            return DROPPED
        if feature.passes:
            return DONE
        if feature.id in self.blocks:
            return BLOCKED
        is_begun = feature.id == self.started or feature.id in self.memory.worked_on
        return IN_PROGRESS if is_begun else NOT_STARTED

    def members(self, phase: str) -> list[Feature]:
        return [feature for feature in self.plan.features() if feature.phase == phase and not feature.dropped]

    def phase_state(self, phase: str) -> str:
        return self.joint_state(self.members(phase))

    def joint_state(self, members: list[Feature]) -> str:
        states = {self.state(feature) for feature in members}
        if states == {DONE}:
            return DONE
        if BLOCKED in states and not any(self.is_ready(feature) for feature in members):
            return BLOCKED
        return IN_PROGRESS if states - {NOT_STARTED} else NOT_STARTED

    def is_ready(self, feature: Feature) -> bool:
        return self.is_open(feature.id) and feature.id not in self.blocks and not self.waits(feature)

    def _pressing(self) -> set[str]:
        """The urgent features, and the open ones that they depend on."""
        found = {feature.id for feature in self.open if feature.urgent}
        unvisited = list(found)
        while unvisited:
            needed = set(filter(self.is_open, self.plan.dependencies(self.plan[unvisited.pop()]))) - found
            found |= needed
            unvisited += needed
        return found

    def queue(self) -> list[Feature]:
        """The open features: urgent first, then in progress, then by epic, phase, priority and position."""
        places = {id: place for place, id in enumerate(self.goals.phases)}
        if not places:
            phases = dict.fromkeys(str(data["phase"]) for data in self.plan.items.values() if "phase" in data)
            numbered = all(id.isdecimal() for id in phases)
            places = {id: int(id) if numbered else place for place, id in enumerate(phases)}
        last, worked_on = float("inf"), self.memory.worked_on
        pressing, epics = self._pressing(), self.goals.epics
        turns = {epic: turn for turn, epic in enumerate([None, *epics.values()])}

        def order(feature: Feature) -> tuple[bool, bool, bool, int, float, float]:
            place = places.get(str(feature.data.get("phase")), last) if places else last
            id, turn = feature.id, turns[epics.of(feature)]
            return id not in pressing, id != self.started, id not in worked_on, turn, place, feature.rank

        return sorted(self.open, key=order)

    def ready(self) -> list[Feature]:
        return [feature for feature in self.queue() if self.is_ready(feature)]

    def next(self) -> Feature | None:
        return next((feature for feature in self.queue() if self.is_ready(feature)), None)

    def overtaken(self) -> Feature | None:
        """The work in progress that would be next, but for an urgent feature that nobody has started."""
        if not (pressing := self._pressing()) or self.started in pressing:
            return None
        ready = self.ready()
        if not ready or ready[0].id not in pressing:
            return None
        return next((one for one in ready if one.id not in pressing and self.state(one) == IN_PROGRESS), None)

    def why_idle(self, to_owner: bool = False) -> str:
        """Why no feature is ready."""
        if not self.plan.items:
            return f"the plan has no features: {ownership.advise('plan add', 'TEXT')}"
        if not self.open:
            return "every feature passes"
        reasons = []
        if self.blocks:
            way = (ownership.quote if to_owner else ownership.advise)("unblock", "ID")
            reasons.append(f"blocked: {some(self.blocks)} (when that is solved, {way})")
        waiting = [feature for feature in self.queue() if feature.id not in self.blocks]
        if waiting:
            first = min(waiting, key=lambda feature: any(map(self.is_open, self.waits(feature))))
            others = f", and {len(waiting) - 1} more wait too" if len(waiting) > 1 else ""
            reasons.append(f"{one_line(first.id, 80)} waits for {some(self.waits(first))}{others}")
            if any(map(self.awaits_approval, self.goals.phases)):
                whose = "yours" if to_owner else "the owner's"
                reasons.append(f"an approval is {whose} to give")
        return "; ".join(reasons)
