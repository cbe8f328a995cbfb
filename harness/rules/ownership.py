"""What only the project's owner may do. The commands, the guard, `run` and every hint read this table."""

from __future__ import annotations

from harness.errors import HarnessError
from harness.values import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.model.entries import Entry


class Command(Value):
    owners: bool
    kind: str = ""  # of the log entry that it writes
    action: str = ""
    scripted: bool = False  # released scripts call it without `--as-owner`, which must go on working


WAIVE = "waive"  # the owner lets a feature pass that `require_proof` would refuse
COMMANDS = {
    "plan add": Command(False, "plan", "add"),
    "plan import": Command(False, "plan", "import"),
    "plan edit": Command(True, "plan", "edit"),
    "plan drop": Command(True, "plan", "drop"),
    "plan commit": Command(True, "plan", "commit"),
    "plan pin": Command(True, "plan", "pin"),
    "done": Command(False, "commit"),
    "done --as-owner": Command(True, "commit", WAIVE),
    "approve": Command(True, "approve"),
    "unblock": Command(True, "unblock", scripted=True),
    "uninstall": Command(True, scripted=True),
}
OWNERS = tuple(name for name, command in COMMANDS.items() if command.owners)


def is_owners(entry: Entry) -> bool:
    """Whether only the owner may add this entry to the log."""
    if entry.kind == "git-revert":
        return bool(entry.names("changes") or entry.names("files"))
    writers = [command for command in COMMANDS.values() if command.kind == entry.kind]
    action = entry.fields.get("action", "")
    return bool(writers) and all(command.owners for command in writers if command.action == action)


def counts_as_owner(name: str, at_terminal: bool, in_run: bool) -> bool:
    """Whether a caller of the command who has not said `--as-owner` is taken for the owner."""
    return not in_run and (at_terminal or COMMANDS[name].scripted)


def require(name: str, as_owner: bool) -> None:
    if COMMANDS[name].owners and not as_owner:
        fix = (
            "ask the owner to run it at a terminal (an owner's own script passes `--as-owner`, and a program"
            " `as_owner=True`); an agent may `harness block ID --reason R`"
        )
        raise HarnessError("owner-only", f"`harness {name}` is for the project's owner", fix)


def quote(name: str, arguments: str = "") -> str:
    return f"`harness {name}{' ' * bool(arguments)}{arguments}`"


def advise(name: str, arguments: str = "") -> str:
    """The words with which a hint recommends one of these commands, to a reader who may be an agent."""
    return f"{'ask the owner to run' if COMMANDS[name].owners else 'run'} {quote(name, arguments)}"
