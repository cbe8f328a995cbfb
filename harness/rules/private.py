"""The rule that secrets, generated files and huge files stay out of Git."""

from __future__ import annotations

from harness.model import paths, private
from harness.model.private import Private
from harness.model.text import shell_word
from harness.rules import codes
from harness.rules.violation import Refusal, Violation

_RULES = {
    private.SECRET_FILE: codes.SECRET_FILE,
    private.TOKEN: codes.TOKEN,
    private.GENERATED: codes.GENERATED,
    private.HUGE: codes.HUGE,
}
_NAMED = 5  # as many as a message shows


def violations(found: list[Private]) -> list[Violation]:
    """One for each reason."""
    told = []
    for why, rule in _RULES.items():
        if these := [one for one in found if one.why == why]:
            places = [f"{one.path}:{one.line} ({one.token})" if one.line else one.path for one in these]
            words = " ".join(shell_word(one.path) for one in these[:_NAMED])
            is_plan = why == private.TOKEN and [one.path for one in these] == [paths.LIST]
            told.append((codes.TOKEN_IN_PLAN if is_plan else rule).broken(paths=places, words=words))
    return told


def refuse(found: list[Private]) -> None:
    if found:
        raise Refusal(violations(found))
