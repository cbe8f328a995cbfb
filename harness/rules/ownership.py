"""What only the project's owner may do. The commands, the guard, `run` and every hint read this table."""

from __future__ import annotations

from harness.errors import HarnessError
from harness.model.entries import OWNER, Entry
from harness.values import Value


class Permission(Value):
    owners: bool
    kind: str = ""  # of the log entry that it writes
    action: str = ""
    proposable: bool = False  # anyone may run it with `--propose`


WAIVE = "waive"  # the owner lets a feature pass that `require_proof` would refuse
COMMANDS = {
    "plan add": Permission(False, "plan", "add"),
    "plan import": Permission(False, "plan", "import"),
    "plan edit": Permission(True, "plan", "edit", proposable=True),
    "plan drop": Permission(True, "plan", "drop", proposable=True),
    "plan commit": Permission(True, "plan", "commit"),
    "plan pin": Permission(True, "plan", "pin"),
    "done": Permission(False, "commit"),
    "done --as-owner": Permission(True, "commit", WAIVE),
    "review --accept": Permission(True, "review"),
    "review --reject": Permission(True, "review"),
    "approve": Permission(True, "approve"),
    "unblock": Permission(True, "unblock"),
    "steer": Permission(True),
    "stop": Permission(True),
    "uninstall": Permission(True),
}
# Anyone may go back, but not to another plan: that would revive a change which a run has taken back.
_GOING_BACK = ("git-revert", "revert", "undo")
OWNERS = tuple(name for name, command in COMMANDS.items() if command.owners)


def is_owners(entry: Entry) -> bool:
    """Whether only the owner may add this entry to the log."""
    if entry.fields.get("by") == OWNER or (entry.kind == "exam" and "examined" in entry.fields):
        return True
    if entry.kind in _GOING_BACK:
        return bool(entry.names("changes") or entry.names("files"))
    writers = [command for command in COMMANDS.values() if command.kind == entry.kind]
    action = entry.fields.get("action", "")
    return bool(writers) and all(command.owners for command in writers if command.action == action)


def require(name: str, as_owner: bool) -> None:
    """The reader may well be an agent, so the error offers the honest way, and not the owner's flag."""
    if COMMANDS[name].owners and not as_owner:
        if COMMANDS[name].proposable:
            fix = "run it again with `--propose`, and the owner will decide in `harness review`"
        else:
            fix = (
                "ask the owner to run it at a terminal. Meanwhile you may `harness note question TEXT`,"
                " `harness block ID --reason R`, or edit or drop a feature with `--propose`"
            )
        raise HarnessError("owner-only", f"`harness {name}` is for the project's owner", fix)


def quote(name: str, arguments: str = "") -> str:
    return f"`harness {name}{' ' * bool(arguments)}{arguments}`"


def advise(name: str, arguments: str = "") -> str:
    """The words with which a hint recommends one of these commands, to a reader who may be an agent."""
    return f"{'ask the owner to run' if COMMANDS[name].owners else 'run'} {quote(name, arguments)}"
