"""`harness review`: the list, one item, the owner's decisions, and the walk through them on a terminal."""

from __future__ import annotations

import os

import click

from harness.cli import options
from harness.cli.options import command, project
from harness.cli.output import Output, cut_notice, recorded, say, wants_json
from harness.commands import live
from harness.commands.review import matters
from harness.errors import HarnessError, usage_error
from harness.model.entries import ACCEPT, REJECT
from harness.model.text import BAD, DOUBTFUL, GOOD, NEXT, Toned, count, one_line
from harness.results import Review, Reviewed, ReviewItem
from harness.rules import ownership

_MOST_SHOWN = 20
_DIFF_TONES = {"+": GOOD, "-": BAD, "@": NEXT}
_SKIP_KEYS = ("s", "n", " ")
_QUIT_KEYS = ("q", "\x1b", "")


def _heading(item: ReviewItem) -> str:
    about = f" {one_line(item.feature, 40)}" if item.feature else ""
    start = f"{item.id[:6]} {item.label}"
    return Toned(f"{start}{about}: {item.summary}", DOUBTFUL, start)


def _ways(item: ReviewItem) -> list[str]:
    reject = item.reject_command if item.kind == matters.UNSETTLED else "--reject"
    return [f"`{item.command}` {item.accepting}; `{reject}` {item.rejecting}"]


def _listed(result: Review, everything: bool) -> list[str]:
    if not result.items:
        return ["Nothing needs review."]
    shown = result.items if everything else result.items[:_MOST_SHOWN]
    lines = [f"{count(result.total, 'item')} to review, the most urgent first:"]
    for item in shown:
        lines += [_heading(item), *(f"       {way}" for way in _ways(item))]
    lines += cut_notice(len(shown), len(result.items))
    return [*lines, "`harness review ID` shows one with its diff. `--reject ID` needs `--reason R`."]


def _whole(item: ReviewItem) -> list[str]:
    diff = [Toned(line, _DIFF_TONES.get(line[:1], "")) for line in item.diff.split("\n")[:-1]]
    return [_heading(item), *(f"  {line}" for line in item.text), *diff, *_ways(item)]


def _decided(result: Reviewed) -> list[str]:
    done = "Accepted" if result.decision == ACCEPT else "Rejected"
    lines = [f"{done} {one_line(_heading(item), 100)}" for item in result.items[:_MOST_SHOWN]]
    return lines + [line for commit in result.commits for line in recorded(commit).lines]


def _decide(names: tuple[str, ...], decision: str, reason: str, as_owner: bool) -> Reviewed:
    method = project().review_accept if decision == ACCEPT else project().review_reject
    return method(names, reason, as_owner=as_owner)


def _ask(item: ReviewItem) -> bool:
    """Take keys until the item is dealt with or skipped. False ends the walk."""
    menu = [f"[a]ccept {item.accepting}", f"[r]eject {item.rejecting}", "[d]iff, [s]kip, [q]uit"]
    while True:
        say(*(f"  {line}" for line in (_ways(item) + menu[2:] if item.kind == matters.UNSETTLED else menu)))
        try:
            # This drops what was typed ahead, so a key pressed twice decides no item that was never shown.
            key = click.getchar().lower()
        except EOFError:
            return False
        if key in _QUIT_KEYS or key in _SKIP_KEYS:
            return key in _SKIP_KEYS
        try:
            if key == "d":
                say(*_whole(project().review(item.id).items[0])[1:-1])
            elif key in ("a", "r"):
                needs_words = item.kind != matters.UNSETTLED and (key == "r" or "--reason" in item.command)
                label = f"  {'Reason' if key == 'r' else 'Answer'} (nothing goes back)"
                reason = click.prompt(label, default="", show_default=False).strip() if needs_words else ""
                if reason or not needs_words:
                    say(*_decided(_decide((item.id,), ACCEPT if key == "a" else REJECT, reason, True)))
                    return True
        except HarnessError as error:
            say(*error.render().split("\n"), err=True)


def _walk() -> Review:
    """The list is read again after each item, as one decision can end others, and a run may add some."""
    seen: set[str] = set()
    while True:
        result = project().review()
        waiting = [item for item in result.items if item.id not in seen]
        if not waiting:
            return result
        say("", f"Item {len(seen) + 1} of {len(seen) + len(waiting)}", _heading(waiting[0]))
        seen.add(waiting[0].id)
        if not _ask(waiting[0]):
            return result


def _has_person() -> bool:
    return os.isatty(0) and os.isatty(1) and not live.is_under_client()


@command(
    "harness review",
    "harness review 3f9a1c",
    "harness review --accept 3f9a1c 77e2b0",
    "harness review --accept claimed",
    'harness review --reject 3f9a1c --reason "Negative numbers come out wrong"',
)
@click.argument("items", metavar="[ITEM]...", nargs=-1)
@click.option("--accept", is_flag=True, help="Accept the items.")
@click.option("--reject", is_flag=True, help="Reject the items. It needs a reason.")
@options.reason("Why, or the answer to a question. The next session is told.", required=False)
@click.option("--list", "only_list", is_flag=True, help="Only list, even on a terminal.")
@click.option("--all", "everything", is_flag=True, help="List every item, with no groups.")
@options.as_owner
def review(
    items: tuple[str, ...],
    accept: bool,
    reject: bool,
    reason: str,
    only_list: bool,
    everything: bool,
    as_owner: bool,
) -> Output:
    """List what needs the owner, show an item with its diff, or decide on it.

    ITEM is the start of an id, or a kind for all of that kind. On a terminal, the list is followed by the
    items one at a time, each decided by a key. Deciding is for the owner.
    """
    if accept and reject:
        raise usage_error("both `--accept` and `--reject` are given", "use one at a time")
    if accept or reject:
        decided = _decide(items, ACCEPT if accept else REJECT, reason, as_owner)
        return Output(decided, _decided(decided))
    if reason:
        fix = f"use it as in {ownership.quote('review --reject', 'ITEM --reason R')}"
        raise usage_error("`--reason` needs `--accept` or `--reject`", fix)
    result = project().review(*items, grouped=not everything)
    if items:
        return Output(result, [line for item in result.items for line in _whole(item)])
    if only_list or everything or wants_json() or not (result.items and _has_person()):
        return Output(result, _listed(result, everything))
    say(*_listed(result, False))
    left = _walk()
    return Output(left, ["", f"{count(left.total, 'item')} left." if left.total else "Nothing needs review."])
