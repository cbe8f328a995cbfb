"""The `harness` command. Each subcommand calls one method of `Project`, and prints the result."""

from __future__ import annotations

import gc
import os
import signal
import sys
from importlib import import_module

import click

from harness import errors
from harness.cli import output

# Each command's module, which is loaded only when that command is used.
_HOMES = {
    "setup": "init install uninstall doctor integrate mcp ci demo",
    "look": "status list show log checkpoints search report",
    "work": "start done commit note block unblock reopen",
    "run": "run steer stop",
    "plan": "plan approve",
    "review": "review",
    "check": "check verify challenge audit revert undo",
    "doors": "hook agent-hook",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
EVERYDAY = ("check", "init", "status", "start", "done", "note", "plan", "review", "run", "revert")
OTHERS = {
    "Set up": ("install", "uninstall", "doctor", "integrate", "mcp", "ci", "demo"),
    "Look": ("list", "show", "log", "search", "checkpoints", "report"),
    "Work": ("commit", "block", "unblock", "reopen", "approve", "steer", "stop"),
    "Test and recover": ("verify", "challenge", "audit", "undo"),
}
_EXAMPLES = """\b
Examples:
  harness check
  harness init --feature "Parse a CSV file" --feature "Print totals"
  harness status
  harness done F001 -m "Parse CSV files"

\b
Shell completion (bash, zsh or fish):
  eval "$(_HARNESS_COMPLETE=bash_source harness)"
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*EVERYDAY, *(name for names in OTHERS.values() for name in names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        found = vars(import_module(f"harness.cli.{_MODULES[cmd_name]}")).values()
        return next(one for one in found if isinstance(one, click.Command) and one.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not args[0].startswith("-") and not ctx.resilient_parsing and not self.get_command(ctx, args[0]):
            from difflib import get_close_matches  # Only a mistyped command needs it.

            near = get_close_matches(args[0], self.list_commands(ctx), 1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        everyday = filter(None, (self.get_command(ctx, name) for name in EVERYDAY))
        with formatter.section("Everyday commands"):
            formatter.write_dl([(str(one.name), one.get_short_help_str(85)) for one in everyday])
        with formatter.section("Other commands (see `harness COMMAND --help`)"):
            formatter.write_dl([(title, ", ".join(names)) for title, names in OTHERS.items()])


@click.group(
    cls=_Commands,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="git-harness", prog_name="harness")
def harness() -> None:
    """Keep coding agents to one tested feature at a time, with the plan and the proof in Git."""


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt


def _run() -> int:
    try:
        return int(harness.main(prog_name="harness", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        if "--json" in sys.argv:
            output.print_json(errors.HarnessError("usage", error.format_message(), "see `--help`").as_json())
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        click.echo("harness: interrupted", err=True)
        return errors.INTERRUPTED
    except Exception as failure:
        if os.environ.get("HARNESS_DEBUG"):
            raise
        return output.fail(errors.explain(failure))


def main() -> None:
    try:
        errors.require_posix()
    except errors.HarnessError as error:
        print(f"harness: error [{error.code}]: {error.message}", file=sys.stderr)
        sys.exit(error.exit_code)
    # Asked to stop, a command cleans up as it does for Ctrl-C.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    # A plan is thousands of objects with no cycle among them, and an audit reads many versions of it.
    gc.set_threshold(50_000)
    code = _run()
    # On its way out Python would search all that it has loaded for cycles, which `status` has no time for.
    gc.freeze()
    sys.exit(code)
