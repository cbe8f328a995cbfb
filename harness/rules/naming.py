"""Which feature a commit is about."""

from __future__ import annotations

from harness.model.message import FEATURE, Message
from harness.model.plan import NONE, Plan, short_id
from harness.model.text import unescape
from harness.rules import codes
from harness.rules.commit import DescribedCommit
from harness.rules.violation import Violation


def _joins(beside: str) -> bool:
    """Whether the characters beside a name, nearest first, make it part of a longer one."""
    word = beside[1:2] if beside[:1] in (".", "-") else beside[:1]
    return word.isascii() and (word.isalnum() or word == "_")


def _stands_in(subject: str, name: str) -> bool:
    # A bare number may be an issue's, and one with dots a version.
    if name not in subject or not any(character.isalpha() for character in name):
        return False
    places = (start for start in range(len(subject)) if subject.startswith(name, start))
    return any(
        not _joins(subject[:start][::-1]) and not _joins(subject[start + len(name) :]) for start in places
    )


def _in_subject(subject: str, plan: Plan) -> list[str]:
    return [
        id
        for id in plan.items
        if _stands_in(subject, id)
        or ("-" in id and _stands_in(subject, short_id(id)) and plan.resolve(short_id(id)) == id)
    ]


def _declared(message: Message, plan: Plan) -> list[str] | Violation:
    found = []
    for value in message.values(FEATURE):
        whole = plan.resolve(value) or plan.resolve(unescape(value))
        for name in [whole] if whole else value.replace(",", " ").split():
            id = NONE if name.lower() == NONE else plan.resolve(name)
            if id is None:
                return codes.UNKNOWN_FEATURE.broken(name=value, advice=plan.advice(name))
            found.append(id)
    return found


def feature_of(commit: DescribedCommit) -> str | Violation:
    """The commit's one feature, `none` for a chore, or the rule that it breaks."""
    change, chores = commit.change, commit.config.allow_chores
    plan, flips = change.after, change.own_flips
    if not commit.ungated or (change.merges and not flips):
        # Its work went through the gate before, and its entries say whose it was.
        about = {entry.feature for entry in change.gated if entry.kind == "commit"}
        return (about.pop() if len(about) == 1 else None) or NONE
    declared = _declared(commit.message, plan)
    if isinstance(declared, Violation):
        return declared
    named = list(dict.fromkeys(flips + declared)) or _in_subject(commit.message.subject, plan)
    implied = commit.assumed or commit.started
    if implied and implied in plan.items and not (flips or declared) and (not named or implied in named):
        named = [implied]
    if len(named) > 1:
        rule = codes.CHORE_FLIPS if NONE in named and flips else codes.MANY_NAMED
        return rule.broken([id for id in named if id != NONE], named=named, flips=flips)
    if not named and not (implied == NONE and chores):
        return (codes.NO_FEATURE if chores else codes.NO_FEATURE_OR_CHORE).broken()
    feature = named[0] if named else NONE
    if feature == NONE and not chores:
        return codes.FORBIDDEN_CHORE.broken()
    if feature in flips and plan[feature].dropped and plan[feature].passes:
        return codes.DROPPED_FEATURE.broken([feature])
    return feature
